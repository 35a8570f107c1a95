package org.fabric.prov.shm;

import aQute.bnd.annotation.Resolution;
import aQute.bnd.annotation.spi.ServiceProvider;
import java.util.List;
import java.util.ServiceLoader;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.PeerOwner;
import org.fabric.api.PeerTransport;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.util.domain.Device;
import org.fabric.util.domain.ToolkitProvider;
import org.fabric.util.libc.NativeFile;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;

/** The {@code shm} provider. */
@Component(
        service = FabricProvider.class,
        immediate = true,
        property = {FabricProvider.NAME_PROPERTY + "=shm", "service.ranking:Integer=" + ShmProvider.RANKING})
@ServiceProvider(value = FabricProvider.class, resolution = Resolution.OPTIONAL)
public final class ShmProvider extends ToolkitProvider {
    static final int RANKING = 200;

    private static final long SWEEP_PERIOD_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final AtomicLong nextSweepNanos = new AtomicLong(System.nanoTime());

    /** For Declarative Services and {@link ServiceLoader}. */
    public ShmProvider() {}

    @Override
    public String name() {
        return ShmOffer.ENTRY.provider();
    }

    @Override
    public int ranking() {
        return RANKING;
    }

    @Override
    public List<Setting<?>> settings() {
        return ShmSettings.DECLARED;
    }

    @Override
    public Offers offers(Hints hints, Settings settings) {
        return ShmOffer.resolve(hints);
    }

    @Override
    public PeerTransport openPeer(PeerOwner owner, Settings settings) {
        NativeFile.requireSealedMemory();
        ShmDevice device = new ShmDevice(ShmSettings.from(settings));
        return attach(owner, (isSweepDue() ? device.swept() : device)::openPeer);
    }

    @Override
    protected boolean carriesDeviceMemory() {
        return true;
    }

    @Override
    protected Function<Info, Device> devices(Settings settings) {
        ShmSettings values = ShmSettings.from(settings);
        return info -> new ShmDevice(values).swept();
    }

    /** A sweep visits every name on the host, which is too much for each of an owner's endpoints. */
    private boolean isSweepDue() {
        long now = System.nanoTime();
        long next = nextSweepNanos.get();
        return now - next >= 0 && nextSweepNanos.compareAndSet(next, now + SWEEP_PERIOD_NANOS);
    }

    @Deactivate
    void deactivate() {
        stop();
    }
}
