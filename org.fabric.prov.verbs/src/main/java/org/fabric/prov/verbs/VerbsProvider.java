package org.fabric.prov.verbs;

import aQute.bnd.annotation.Resolution;
import aQute.bnd.annotation.spi.ServiceProvider;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.function.Function;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.prov.verbs.device.Port;
import org.fabric.prov.verbs.rdmacore.NativeAdapter;
import org.fabric.util.domain.Device;
import org.fabric.util.domain.ToolkitProvider;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.peer.LocalPath;
import org.fabric.util.peer.PeerProviders;
import org.fabric.util.progress.Clock;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;

/** The {@code verbs} provider. */
@Component(
        service = FabricProvider.class,
        immediate = true,
        property = {
            FabricProvider.NAME_PROPERTY + "=" + VerbsOffers.NAME,
            "service.ranking:Integer=" + VerbsProvider.RANKING
        })
@ServiceProvider(value = FabricProvider.class, resolution = Resolution.OPTIONAL)
public final class VerbsProvider extends ToolkitProvider {
    static final int RANKING = 300;

    private final PortCache portCache = new PortCache();

    // Optional and dynamic, as a volatile list is.
    @Reference(target = "(" + NAME_PROPERTY + "=shm)")
    private volatile List<FabricProvider> others = List.of();

    /** For Declarative Services and {@link ServiceLoader}. */
    public VerbsProvider() {}

    @Override
    public String name() {
        return VerbsOffers.NAME;
    }

    @Override
    public int ranking() {
        return RANKING;
    }

    @Override
    public List<Setting<?>> settings() {
        return VerbsSettings.DECLARED;
    }

    @Override
    public void usePeers(List<FabricProvider> providers) {
        others = List.copyOf(providers);
    }

    @Override
    public Offers offers(Hints hints, Settings settings) {
        VerbsSettings values = VerbsSettings.from(settings);
        try {
            return new VerbsOffers(values).resolve(values.choose(portCache.recent(Clock.SYSTEM.nanoTime())), hints);
        } catch (FabricException e) {
            return Offers.none(e.getMessage());
        }
    }

    @Override
    protected boolean carriesDeviceMemory() {
        return true;
    }

    @Override
    protected boolean servesRegionsOnlyByDevice(EndpointType type) {
        return type == EndpointType.MSG;
    }

    @Override
    protected Function<Info, Device> devices(Settings settings) {
        VerbsSettings values = VerbsSettings.from(settings);
        VerbsOffers offers = new VerbsOffers(values);
        LocalPath.Opener localPaths =
                values.shmTransfer() ? new PeerProviders(() -> others, settings) : LocalPath.Opener.NONE;
        return wanted -> {
            // A wildcard does not override the setting that keeps verbs to some interfaces.
            boolean wildcard =
                    wanted.source().filter(SocketAddresses::isWildcard).isPresent();
            for (Port known : portCache.known(Clock.SYSTEM.nanoTime())) {
                Port port = wildcard ? values.withNamedInterfaces(known) : known;
                Optional<Info> offer = offers.behind(wanted, port);
                if (offer.isPresent()) {
                    return new VerbsDomain(
                            offer.get(),
                            values,
                            localPaths,
                            Clock.SYSTEM,
                            (engine, gate) -> new NativeAdapter(port, values.device(), engine, gate));
                }
            }
            throw new FabricException(
                    ErrorCode.NO_DEVICE,
                    "no active port has " + wanted
                            + wanted.source().map(source -> " at " + source).orElse(""));
        };
    }

    @Deactivate
    void deactivate() {
        stop();
    }
}
