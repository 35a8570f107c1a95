package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvContextOps;
import org.fabric.util.verbs.Abi.IbvMw;
import org.fabric.util.verbs.Functions;
import org.fabric.util.verbs.Verbs;
import org.fabric.util.verbs.VerbsDevice;
import org.jspecify.annotations.Nullable;

/**
 * An {@code ibv_mw} of type 2. While it is bound, the peer of one queue pair may read one range of a registration, and
 * nobody else may. Binding and invalidating are work requests, which cost far less than registering.
 */
public final class MemoryWindow implements AutoCloseable {
    /** The longest range that mlx5 binds. */
    public static final long MAX_BYTES = 1L << 31;

    /** The part of a key that its user chooses. */
    private static final int TAG_MASK = 0xff;

    final long pointer;
    final QueuePair pair;

    private final DeviceMemory memory;
    private final long deallocate;
    private final ByteBuffer struct;
    private @Nullable HostBuffer shown;
    private boolean closed;

    private MemoryWindow(VerbsDevice device, DeviceMemory memory, QueuePair pair, long pointer) {
        this.memory = memory;
        this.pair = pair;
        this.pointer = pointer;
        deallocate = device.operation(IbvContextOps.DEALLOC_MW);
        struct = Pages.view(pointer, IbvMw.RKEY + Integer.BYTES);
        memory.windows.add(this);
    }

    /** Returns a window that is not bound, or null if the device has none. */
    static @Nullable MemoryWindow allocate(VerbsDevice device, DeviceMemory memory, QueuePair pair) {
        long function = device.operation(IbvContextOps.ALLOC_MW);
        long pointer = function == 0 ? 0 : Functions.pointer(function, memory.domain.pointer(), Abi.IBV_MW_TYPE_2);
        return pointer == 0 ? null : new MemoryWindow(device, memory, pair, pointer);
    }

    /** Returns the key of its latest binding. */
    public int key() {
        return struct.getInt(IbvMw.RKEY);
    }

    /** Gives it back to its queue pair, once its invalidation has completed or if it was never bound. */
    public void release() {
        shown = null;
        if (!closed) {
            pair.keep(this);
        }
    }

    /** Destroys it, which revokes its key at once. */
    @Override
    public void close() {
        if (!closed) {
            closed = true;
            shown = null;
            // A late access then throws, where it would have read freed memory.
            struct.limit(0);
            memory.windows.remove(this);
            Verbs.freed(Functions.call(deallocate, pointer), "a memory window");
        }
    }

    /** Returns the key for its next binding, so that a late read for an earlier one is refused. */
    int nextKey() {
        return (key() & ~TAG_MASK) | ((key() + 1) & TAG_MASK);
    }

    /** Notes a binding that has been posted. Drivers take the key for the next one from the structure. */
    void bound(HostBuffer buffer, int key) {
        shown = buffer;
        struct.putInt(IbvMw.RKEY, key);
    }

    boolean shows(HostBuffer buffer) {
        return buffer.equals(shown);
    }
}
