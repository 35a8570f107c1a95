package org.fabric.util.memory;

import java.util.LinkedHashSet;
import java.util.Set;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.hmem.DeviceDomain;
import org.fabric.util.hmem.DeviceRange;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/** Where the application's buffers enter a domain. It checks them, and tells the domain when one of them closes. */
public final class BufferGate {
    // An inspection costs a system call for each transfer from a mapped file, so a longer pause follows it.
    private static final int PAUSE_FACTOR = 9;
    private static final long LONGEST_PAUSE_NANOS = 1_000_000;

    private final Engine engine;
    private final @Nullable DeviceDomain devices;
    private final Set<Listener> listeners = new LinkedHashSet<>();
    private final Set<Inspector> inspectors = new LinkedHashSet<>();
    private final Engine.Guard inspection = this::inspect;
    private volatile boolean open = true;

    /** Whether a copy has failed since the last inspection. Any domain's thread may set it. */
    private volatile boolean alerted;

    private boolean watchingFiles;

    /** Whether a transfer may be using a file or a device, whose failures raise no alert. */
    private boolean wary;

    private long nextInspectionNanos;

    /** A holder of admitted buffers. */
    public interface Listener {
        /** Stops using a buffer, for good, before it returns. The engine's lock is held. */
        void bufferClosed(HostBuffer buffer);
    }

    /** A holder of transfers whose memory can vanish. */
    @Internal
    public interface Inspector {
        /** Ends the transfers whose memory has vanished, and returns whether any that go on use a mapped file. */
        boolean inspect();
    }

    @Internal
    public BufferGate(Engine engine, @Nullable DeviceDomain devices) {
        this.devices = devices;
        wary = devices != null;
        this.engine = engine;
        nextInspectionNanos = engine.clock().nanoTime();
    }

    /**
     * Checks a range of a buffer. The result can be used under the engine's lock until the listeners hear of its close.
     *
     * @param write whether the operation will write to it
     */
    public HostBuffer admit(Buffer buffer, long offset, long length, boolean write) {
        if (!(buffer instanceof HostBuffer host)) {
            return admitDevice(buffer, offset, length);
        }
        host.enlist(this);
        host.checkRange(offset, length, write);
        if (host.canVanish()) {
            checkPresent(host, offset, length);
        }
        return host;
    }

    /** Returns null unless the domain has {@code FI_HMEM}. */
    @Internal
    public @Nullable DeviceDomain devices() {
        return devices;
    }

    /** Has the transfers inspected from now on, if memory is in a mapped file. */
    @Internal
    public void watch(Payload memory) {
        if (memory.isInFile()) {
            watchFiles(true);
        }
    }

    /** Returns whether the memory of some transfer may have vanished. */
    @Internal
    public boolean isSuspicious() {
        return wary || alerted;
    }

    public void add(Listener listener) {
        listeners.add(listener);
    }

    public void remove(Listener listener) {
        listeners.remove(listener);
    }

    @Internal
    public void addInspector(Inspector inspector) {
        inspectors.add(inspector);
    }

    @Internal
    public void removeInspector(Inspector inspector) {
        inspectors.remove(inspector);
    }

    /** Lets buffers forget this domain. */
    @Internal
    public void close() {
        open = false;
        listeners.clear();
        if (devices != null) {
            devices.close();
        }
    }

    void alert() {
        alerted = true;
    }

    private HostBuffer admitDevice(Buffer buffer, long offset, long length) {
        if (!(buffer instanceof DeviceBuffer device)) {
            throw FabricException.invalid("%s is not a buffer from Domain.buffers()", String.valueOf(buffer));
        }
        if (devices == null) {
            throw new FabricException(
                    ErrorCode.NOT_SUPPORTED, "a " + buffer + " needs a domain with FI_HMEM; ask for it in the hints");
        }
        device.standIn.enlist(this);
        device.standIn.checkRange(offset, length, false);
        checkPresent(device.standIn, offset, length);
        devices.admit(device.range);
        return device.standIn;
    }

    private void watchFiles(boolean watching) {
        watchingFiles = watching;
        wary = watching || devices != null;
    }

    private void checkPresent(HostBuffer buffer, long offset, long length) {
        String damage = buffer.damage(offset, length);
        if (damage != null) {
            throw FabricException.invalid("cannot use %d bytes at offset %d of a buffer: %s", length, offset, damage);
        }
        watchFiles(watchingFiles || buffer.isFile());
        engine.guardWith(inspection);
    }

    /** It runs before the transports do, so that they send nothing from memory that has gone. */
    private void inspect(boolean betweenCalls) {
        long start = watchingFiles ? engine.clock().nanoTime() : 0;
        if (alerted || (watchingFiles && start - nextInspectionNanos >= 0)) {
            alerted = false;
            boolean anyFile = false;
            for (Inspector inspector : inspectors) {
                anyFile |= inspector.inspect();
            }
            watchFiles(anyFile || (watchingFiles && !betweenCalls));
            if (start != 0) {
                long end = engine.clock().nanoTime();
                nextInspectionNanos = end + Math.min(PAUSE_FACTOR * (end - start), LONGEST_PAUSE_NANOS);
            }
        }
    }

    boolean isOpen() {
        return open;
    }

    void evict(HostBuffer buffer) {
        engine.lock();
        try {
            listeners.forEach(listener -> listener.bufferClosed(buffer));
            DeviceRange range = buffer.onDevice();
            if (devices != null && range != null) {
                devices.evict(range);
            }
            engine.wakeWaiters();
        } finally {
            engine.unlock();
        }
    }
}
