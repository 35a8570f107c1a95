package org.fabric.util.domain;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.fabric.api.Capability;
import org.fabric.api.ClosedException;
import org.fabric.api.Domain;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.util.hmem.DeviceMemory;
import org.fabric.util.progress.Engine;
import org.fabric.util.settings.ToolkitSettings;
import org.jspecify.annotations.Nullable;

/** A fabric: the domains of one provider and network. Its monitor is never held while waiting for a domain's lock. */
final class ToolkitFabric implements Fabric {
    private final Info info;
    private final ToolkitSettings settings;
    private final Function<Info, Device> devices;
    private final @Nullable DeviceMemory deviceMemory;
    private final Consumer<Fabric> onClose;
    private final Set<ToolkitDomain> domains = new LinkedHashSet<>();
    private @Nullable String closeReason;

    ToolkitFabric(
            Info info,
            ToolkitSettings settings,
            Function<Info, Device> devices,
            @Nullable DeviceMemory deviceMemory,
            Consumer<Fabric> onClose) {
        this.deviceMemory = deviceMemory;
        this.info = info;
        this.settings = settings;
        this.devices = devices;
        this.onClose = onClose;
    }

    @Override
    public synchronized Domain openDomain(Info entry) {
        Info wanted = Entries.inheritKey(entry, info);
        if (closeReason != null) {
            throw new ClosedException("the fabric is closed: " + closeReason);
        }
        if (!wanted.provider().equals(info.provider()) || !wanted.fabricName().equals(info.fabricName())) {
            throw FabricException.invalid(
                    "%s is of fabric %s, and this is fabric %s of provider %s",
                    wanted, wanted.fabricName(), info.fabricName(), info.provider());
        }
        Device device = devices.apply(wanted);
        ToolkitDomain domain;
        try {
            DeviceMemory used = wanted.caps().contains(Capability.HMEM) ? deviceMemory : null;
            Info offer = used == null ? device.offer() : DeviceOffers.twinOf(device.offer());
            Entries.checkWithin(wanted, offer);
            domain = new ToolkitDomain(
                    new Engine(wanted.threading(), settings, device.clock()),
                    wanted,
                    offer,
                    device,
                    used,
                    this::forget);
        } catch (RuntimeException e) {
            device.close();
            throw e;
        }
        // No other thread knows the domain yet, so its lock is free.
        try {
            domain.openDevice();
        } catch (RuntimeException e) {
            domain.close();
            throw e;
        }
        domains.add(domain);
        return domain;
    }

    @Override
    public void close() {
        close("the fabric was closed");
    }

    void close(String reason) {
        List<ToolkitDomain> open;
        synchronized (this) {
            if (closeReason == null) {
                closeReason = reason;
            }
            open = List.copyOf(domains);
        }
        open.forEach(domain -> domain.close(reason));
        onClose.accept(this);
    }

    synchronized List<ToolkitDomain> domains() {
        return List.copyOf(domains);
    }

    private synchronized void forget(ToolkitDomain domain) {
        domains.remove(domain);
    }
}
