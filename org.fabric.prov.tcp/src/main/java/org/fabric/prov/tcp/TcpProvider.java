package org.fabric.prov.tcp;

import aQute.bnd.annotation.Resolution;
import aQute.bnd.annotation.spi.ServiceProvider;
import java.util.List;
import java.util.ServiceLoader;
import java.util.function.Function;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.util.domain.Device;
import org.fabric.util.domain.ToolkitProvider;
import org.fabric.util.peer.LocalPath;
import org.fabric.util.peer.PeerProviders;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;

/** The {@code tcp} provider. */
@Component(
        service = FabricProvider.class,
        immediate = true,
        property = {
            FabricProvider.NAME_PROPERTY + "=" + TcpOffers.PROVIDER,
            "service.ranking:Integer=" + TcpProvider.RANKING
        })
@ServiceProvider(value = FabricProvider.class, resolution = Resolution.OPTIONAL)
public final class TcpProvider extends ToolkitProvider {
    static final int RANKING = 100;

    // Optional and dynamic, as a volatile list is.
    @Reference(target = "(" + NAME_PROPERTY + "=shm)")
    private volatile List<FabricProvider> others = List.of();

    /** For Declarative Services and {@link ServiceLoader}. */
    public TcpProvider() {}

    @Override
    public String name() {
        return TcpOffers.PROVIDER;
    }

    @Override
    public int ranking() {
        return RANKING;
    }

    @Override
    public List<Setting<?>> settings() {
        return TcpSettings.DECLARED;
    }

    @Override
    public void usePeers(List<FabricProvider> providers) {
        others = List.copyOf(providers);
    }

    @Override
    public Offers offers(Hints hints, Settings settings) {
        return TcpOffers.resolve(hints, TcpSettings.from(settings));
    }

    @Override
    protected boolean carriesDeviceMemory() {
        return true;
    }

    @Override
    protected Function<Info, Device> devices(Settings settings) {
        TcpSettings values = TcpSettings.from(settings);
        LocalPath.Opener localPaths =
                values.shmTransfer() ? new PeerProviders(() -> others, settings) : LocalPath.Opener.NONE;
        return info -> new TcpDevice(TcpOffers.interfaceOf(info), info.endpointType(), values, localPaths);
    }

    @Deactivate
    void deactivate() {
        stop();
    }
}
