package org.fabric.util.verbs;

import static java.util.Objects.requireNonNull;

import java.lang.ref.Cleaner;
import java.util.ArrayDeque;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.ObjLongConsumer;
import org.fabric.api.ClosedException;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.hmem.DeviceDomain;
import org.fabric.util.hmem.DeviceRange;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Registration;
import org.fabric.util.progress.Engine;
import org.fabric.util.transfer.IntrusiveList;
import org.jspecify.annotations.Nullable;

/**
 * The registrations of a domain's local buffers, kept for reuse. The engine's lock guards it.
 *
 * <p>An entry belongs to a buffer and not to an address, so memory that is freed and allocated again can never meet a
 * stale one. It goes when its buffer is closed or collected, or when it has been idle longest and the cache is beyond
 * its limits. The cache holds the buffer weakly and the buffer's memory strongly: so a dropped buffer is noticed, and
 * its pages stay mapped until the device has let go of them.
 *
 * <p>What peers may read is never kept or shared. A key that outlived its transfer would show them whatever the buffer
 * holds next, and one for a wider range the bytes beside their message.
 */
public final class RegistrationCache implements Registrar, BufferGate.Listener, AutoCloseable {
    private static final Set<DeviceAccess> FILL = Set.of(DeviceAccess.LOCAL_WRITE);
    private static final Set<DeviceAccess> OFFER = Set.of(DeviceAccess.REMOTE_READ);

    private final Engine engine;
    private final Registrar registrar;
    private final CacheLimits limits;
    private final Map<HostBuffer, Allocation> byBuffer = new WeakHashMap<>();
    private final Set<Allocation> allocations = new HashSet<>();

    /** Pins for {@link Use#REMOTE_SOURCE} whose transfers have ended, so that the next ones allocate nothing. */
    private final ArrayDeque<Pin> spares = new ArrayDeque<>();

    /** The pins that nobody uses. The one that has been idle longest comes first. */
    private final IntrusiveList<Pin> idle = new IntrusiveList<>();

    /** It is null unless the domain has {@code FI_HMEM}. */
    private @Nullable DeviceRegistrar deviceRegistrar;

    private int entries;

    private long bytes;
    private long hits;
    private long misses;
    private boolean closed;

    /** What the device will do with the memory. */
    public enum Use {
        /** Reads it for a local send or write. A sink allows that too. */
        SOURCE,
        /** Fills it for a local receive or read. */
        SINK,
        /** Lets memory windows be bound to it, through which alone a peer can read it. */
        WINDOWED_SOURCE,
        /** Lets a peer that has the key read it, until the pin is released. */
        REMOTE_SOURCE;

        Set<DeviceAccess> access() {
            return switch (this) {
                case SOURCE -> Set.of();
                case SINK -> FILL;
                case WINDOWED_SOURCE -> Set.of(DeviceAccess.WINDOW_BIND);
                case REMOTE_SOURCE -> OFFER;
            };
        }
    }

    private record DeviceRegion(Keys keys, long base) implements Registration {
        @Override
        public long key() {
            return Integer.toUnsignedLong(keys.remoteKey());
        }

        @Override
        public void close() {
            keys.close();
        }
    }

    /** The entries of one buffer. */
    final class Allocation {
        /** The pins that may be lent again, the newest first. */
        private final IntrusiveList<Pin> reusable = new IntrusiveList<>();
        /** The pins that peers may read. Each serves one transfer, so no search looks at them. */
        private final IntrusiveList<Pin> offered = new IntrusiveList<>();

        private final Cleaner.Cleanable cleanable;

        /** Why device memory cannot be registered. Asking again for each transfer would cost several system calls. */
        private final Map<Use, FabricException> refusals = new EnumMap<>(Use.class);

        @SuppressWarnings("UnusedVariable") // It is held, and never read.
        private @Nullable Object memory;

        Allocation(HostBuffer buffer) {
            memory = buffer.memory();
            cleanable = buffer.whenCollected(this::dropAll);
        }

        /** Runs when the buffer is closed or collected, or when the cache closes. */
        private void dropAll() {
            engine.lock();
            try {
                allocations.remove(this);
                drop(reusable);
                drop(offered);
                // The weak map keeps this object until it is next used, which may be never.
                memory = null;
            } finally {
                engine.unlock();
            }
        }
    }

    /** Creates a cache, which must {@link #listenTo} a gate before it is used. */
    public RegistrationCache(Engine engine, Registrar registrar, CacheLimits limits) {
        this.engine = engine;
        this.registrar = registrar;
        this.limits = limits;
    }

    /** Follows the buffers that come through a gate. */
    public void listenTo(BufferGate gate) {
        gate.add(this);
        DeviceDomain devices = gate.devices();
        deviceRegistrar = devices == null ? null : new DeviceRegistrar(registrar, devices);
    }

    /**
     * Lends a registration of a range, which is not empty, of an admitted buffer off the heap. A hit allocates nothing.
     *
     * @throws FabricException if the device refuses, even with every idle entry given up
     */
    public Pin acquire(HostBuffer buffer, long offset, long length, Use use) {
        Objects.checkFromIndexSize(offset, length, buffer.size());
        Allocation allocation = byBuffer.get(buffer);
        Pin pin = allocation == null ? null : find(allocation.reusable, offset, length, use);
        if (pin == null) {
            misses++;
            pin = add(buffer, offset, length, use);
        } else {
            hits++;
            pin.inIdle.unlink();
        }
        pin.users++;
        pin.held = buffer;
        trim();
        return pin;
    }

    /** Registers memory that the cache does not keep, and gives up idle entries if the device needs the room. */
    @Override
    public Keys register(long address, long length, Set<DeviceAccess> access) {
        return registerOrEvict(null, address, length, access);
    }

    /** Registers a region that peers name by its virtual address. The cache does not keep it. */
    public Registration region(HostBuffer buffer, long offset, long length, Set<DeviceAccess> access) {
        return new DeviceRegion(register(null, buffer, offset, length, access), buffer.dmaAddress() + offset);
    }

    /** Registers as {@link #region} does, but returns null for device memory that is refused, for software to serve. */
    public @Nullable Registration regionIfTaken(HostBuffer buffer, long offset, long length, Set<DeviceAccess> access) {
        try {
            return region(buffer, offset, length, access);
        } catch (FabricException e) {
            if (buffer.onDevice() == null) {
                throw e;
            }
            return null;
        }
    }

    /** Drops the buffer's entries, even those in use: its memory is about to go. */
    @Override
    public void bufferClosed(HostBuffer buffer) {
        Allocation allocation = byBuffer.remove(buffer);
        if (allocation != null) {
            allocation.cleanable.clean();
        }
    }

    /** Gives up the entries that nobody uses, and returns whether there were any. */
    public boolean dropIdle() {
        boolean any = !idle.isEmpty();
        drop(idle);
        return any;
    }

    public void statistics(ObjLongConsumer<String> sink) {
        sink.accept("cache.entries", entries);
        sink.accept("cache.pinned_bytes", bytes);
        sink.accept("cache.hits", hits);
        sink.accept("cache.misses", misses);
    }

    @Override
    public void close() {
        closed = true;
        byBuffer.clear();
        for (Allocation allocation : List.copyOf(allocations)) {
            // The cleaner's thread may have claimed its action already, and be waiting for the lock.
            allocation.dropAll();
            allocation.cleanable.clean();
        }
    }

    void countUse(Pin pin, long count) {
        if (deviceRegistrar != null && pin.buffer().onDevice() != null) {
            deviceRegistrar.count(count);
        }
    }

    void release(Pin pin) {
        if (pin.users == 0) {
            throw new IllegalStateException("a pin was released more often than it was acquired");
        }
        if (--pin.users > 0) {
            return;
        }
        pin.held = null;
        if (pin.dropped) {
            return;
        }
        idle.addLast(pin.inIdle);
        if (pin.use == Use.REMOTE_SOURCE) {
            drop(pin);
            spares.addLast(pin);
        } else if (pin.length > limits.bytes()) {
            drop(pin);
        }
        trim();
    }

    private static @Nullable Pin find(IntrusiveList<Pin> pins, long offset, long length, Use use) {
        Pin pin = use == Use.REMOTE_SOURCE ? null : pins.first();
        while (pin != null && !pin.serves(offset, length, use)) {
            pin = pin.inBuffer.next();
        }
        return pin;
    }

    private Pin add(HostBuffer buffer, long offset, long length, Use use) {
        if (closed) {
            throw new ClosedException("the registration cache is closed");
        }
        if (!buffer.isDirect() || length == 0) {
            throw FabricException.invalid("%d bytes of a %s cannot be registered with a device", length, buffer);
        }
        Pin pin = use == Use.REMOTE_SOURCE ? spares.pollLast() : null;
        Keys keys = buffer.onDevice() == null
                ? register(pin == null ? null : pin.keys, buffer, offset, length, use.access())
                : registerUnlessRefused(buffer, offset, length, use);
        Allocation allocation = allocationOf(buffer);
        if (pin == null) {
            pin = new Pin(this, allocation, offset, length, use, keys);
        } else {
            pin.renew(allocation, offset, length, keys);
        }
        if (use == Use.REMOTE_SOURCE) {
            allocation.offered.addFirst(pin.inBuffer);
        } else {
            dropCoveredBy(pin, allocation.reusable);
            allocation.reusable.addFirst(pin.inBuffer);
        }
        entries++;
        bytes += length;
        return pin;
    }

    private void dropCoveredBy(Pin wider, IntrusiveList<Pin> pins) {
        Pin pin = pins.first();
        while (pin != null) {
            Pin next = pin.inBuffer.next();
            if (pin.users == 0 && wider.serves(pin.offset, pin.length, pin.use)) {
                drop(pin);
            }
            pin = next;
        }
    }

    private Allocation allocationOf(HostBuffer buffer) {
        Allocation allocation = byBuffer.get(buffer);
        if (allocation == null) {
            allocation = new Allocation(buffer);
            byBuffer.put(buffer, allocation);
            allocations.add(allocation);
        }
        return allocation;
    }

    private Keys registerUnlessRefused(HostBuffer buffer, long offset, long length, Use use) {
        Map<Use, FabricException> refusals = allocationOf(buffer).refusals;
        FabricException known = refusals.get(use);
        if (known != null) {
            throw known;
        }
        try {
            return register(null, buffer, offset, length, use.access());
        } catch (FabricException e) {
            if (e.code() != ErrorCode.NO_MEMORY) {
                refusals.put(use, e);
            }
            throw e;
        }
    }

    private Keys register(@Nullable Keys spare, HostBuffer buffer, long offset, long length, Set<DeviceAccess> access) {
        DeviceRange range = buffer.onDevice();
        if (range == null) {
            return registerOrEvict(spare, buffer.address() + offset, length, access);
        }
        try {
            return requireNonNull(deviceRegistrar).register(range, offset, length, access);
        } catch (FabricException e) {
            if (e.code() != ErrorCode.NO_MEMORY || !dropIdle()) {
                throw e;
            }
            return register(null, buffer, offset, length, access);
        }
    }

    private Keys registerOrEvict(@Nullable Keys spare, long address, long length, Set<DeviceAccess> access) {
        try {
            return spare == null
                    ? registrar.register(address, length, access)
                    : registrar.renew(spare, address, length, access);
        } catch (FabricException e) {
            if (e.code() != ErrorCode.NO_MEMORY || !dropIdle()) {
                throw e;
            }
            return registerOrEvict(spare, address, length, access);
        }
    }

    private void trim() {
        while (!idle.isEmpty() && (entries > limits.entries() || bytes > limits.bytes())) {
            drop(requireNonNull(idle.first()));
        }
    }

    private void drop(IntrusiveList<Pin> pins) {
        for (Pin pin = pins.first(); pin != null; pin = pins.first()) {
            drop(pin);
        }
    }

    private void drop(Pin pin) {
        for (Runnable action = pin.dependents.pollFirst(); action != null; action = pin.dependents.pollFirst()) {
            action.run();
        }
        pin.inIdle.unlink();
        pin.inBuffer.unlink();
        pin.dropped = true;
        entries--;
        bytes -= pin.length;
        pin.keys.close();
    }
}
