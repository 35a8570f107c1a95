package org.fabric.prov.efa;

import aQute.bnd.annotation.Resolution;
import aQute.bnd.annotation.spi.ServiceProvider;
import java.util.List;
import java.util.ServiceLoader;
import java.util.function.Function;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.prov.efa.device.AdapterInfo;
import org.fabric.prov.efa.device.Adapters;
import org.fabric.util.domain.Device;
import org.fabric.util.domain.ToolkitProvider;
import org.fabric.util.peer.LocalPath;
import org.fabric.util.peer.PeerProviders;
import org.fabric.util.progress.Clock;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;

/** The {@code efa} provider. */
@Component(
        service = FabricProvider.class,
        immediate = true,
        property = {
            FabricProvider.NAME_PROPERTY + "=" + EfaOffers.NAME,
            "service.ranking:Integer=" + EfaProvider.RANKING
        })
@ServiceProvider(value = FabricProvider.class, resolution = Resolution.OPTIONAL)
public final class EfaProvider extends ToolkitProvider {
    static final int RANKING = 400;

    private final Adapters adapters = new Adapters();

    // Optional and dynamic, as a volatile list is.
    @Reference(target = "(!(" + NAME_PROPERTY + "=" + EfaOffers.NAME + "))")
    private volatile List<FabricProvider> others = List.of();

    /** For Declarative Services and {@link ServiceLoader}. */
    public EfaProvider() {}

    @Override
    public String name() {
        return EfaOffers.NAME;
    }

    @Override
    public int ranking() {
        return RANKING;
    }

    @Override
    public List<Setting<?>> settings() {
        return EfaSettings.DECLARED;
    }

    @Override
    public void usePeers(List<FabricProvider> providers) {
        others = List.copyOf(providers);
    }

    @Override
    public Offers offers(Hints hints, Settings settings) {
        try {
            return Offers.of(EfaOffers.resolve(chosen(settings.get(EfaSettings.IFACE)), hints));
        } catch (FabricException e) {
            return Offers.none(e.getMessage());
        }
    }

    @Override
    protected boolean carriesDeviceMemory() {
        return true;
    }

    @Override
    protected Function<Info, Device> devices(Settings settings) {
        EfaSettings values = EfaSettings.from(settings);
        LocalPath.Opener localPaths =
                values.shmTransfer() ? new PeerProviders(() -> others, settings) : LocalPath.Opener.NONE;
        return wanted -> {
            for (AdapterInfo adapter : adapters.all()) {
                for (Info offer : EfaOffers.of(adapter)) {
                    if (offer.domainName().equals(wanted.domainName())) {
                        return new EfaDevice(
                                offer,
                                engine -> adapters.open(adapter, engine, values.cache(), values.hostIdFile()),
                                values.reliable(),
                                localPaths,
                                Clock.SYSTEM);
                    }
                }
            }
            throw new FabricException(ErrorCode.NO_DEVICE, "efa has no domain " + wanted.domainName());
        };
    }

    @Deactivate
    void deactivate() {
        stop();
    }

    private List<AdapterInfo> chosen(String names) {
        List<AdapterInfo> all = adapters.all();
        if (names.equals(EfaSettings.ALL_DEVICES)) {
            return all;
        }
        List<String> wanted = List.of(names.split("\\s*,\\s*", -1));
        List<AdapterInfo> chosen =
                all.stream().filter(adapter -> wanted.contains(adapter.name())).toList();
        if (chosen.isEmpty()) {
            throw FabricException.invalid(
                    "%s='%s' names none of the devices %s",
                    EfaSettings.IFACE,
                    names,
                    all.stream().map(AdapterInfo::name).toList());
        }
        return chosen;
    }
}
