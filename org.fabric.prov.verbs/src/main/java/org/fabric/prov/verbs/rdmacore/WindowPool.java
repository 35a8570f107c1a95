package org.fabric.prov.verbs.rdmacore;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.fabric.prov.verbs.device.MemoryWindow;
import org.fabric.util.libc.Pages;
import org.fabric.util.transfer.IntrusiveList;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvContextOps;
import org.fabric.util.verbs.Abi.IbvMw;
import org.fabric.util.verbs.FunctionPointers;
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.ProtectionDomain;
import org.fabric.util.verbs.Verbs;
import org.fabric.util.verbs.VerbsDevice;
import org.jspecify.annotations.Nullable;

/** The memory windows of one queue pair. Allocating a window is a system call, so released ones are kept for reuse. */
final class WindowPool implements AutoCloseable {
    /** The part of a key that its user chooses. */
    private static final int TAG_MASK = 0xff;

    private final VerbsDevice device;
    private final ProtectionDomain domain;
    private final int maxSpares;
    private final Set<Window> open = new HashSet<>();
    private final ArrayDeque<Window> spares = new ArrayDeque<>(0);

    WindowPool(VerbsDevice device, ProtectionDomain domain, int maxSpares) {
        this.device = device;
        this.domain = domain;
        this.maxSpares = maxSpares;
    }

    /** Returns a window that is not bound, or null if the device has none. */
    @Nullable
    Window take() {
        if (!spares.isEmpty()) {
            return spares.removeLast();
        }
        long allocate = device.operation(IbvContextOps.ALLOC_MW);
        long pointer = allocate == 0 ? 0 : FunctionPointers.pointer(allocate, domain.pointer(), Abi.IBV_MW_TYPE_2);
        if (pointer == 0) {
            return null;
        }
        Window window = new Window(pointer);
        open.add(window);
        return window;
    }

    /** Destroys all windows, including those on loan. */
    @Override
    public void close() {
        spares.clear();
        List.copyOf(open).forEach(Window::close);
    }

    /** An {@code ibv_mw}. */
    final class Window implements MemoryWindow {
        final long pointer;
        private final ByteBuffer struct;
        /** It is linked to a pin for as long as the window may be bound to that pin's registration. */
        private final IntrusiveList.Node<Runnable> closer = new IntrusiveList.Node<>(this::close);

        private Window(long pointer) {
            this.pointer = pointer;
            struct = Pages.view(pointer, IbvMw.RKEY + Integer.BYTES);
        }

        @Override
        public int key() {
            return struct.getInt(IbvMw.RKEY);
        }

        /** Returns the key for the next binding. It differs from the last, so that a late read for that is refused. */
        int nextKey() {
            return (key() & ~TAG_MASK) | ((key() + 1) & TAG_MASK);
        }

        /** Notes a binding that has been posted. Drivers take the key for the next one from the structure. */
        void bound(Pin pin, int key) {
            pin.beforeDrop(closer);
            struct.putInt(IbvMw.RKEY, key);
        }

        @Override
        public void release() {
            closer.unlink();
            if (spares.size() >= maxSpares) {
                close();
            } else if (open.contains(this)) {
                spares.addLast(this);
            }
        }

        @Override
        public void close() {
            if (open.remove(this)) {
                closer.unlink();
                // A late access then throws, where it would have read freed memory.
                struct.limit(0);
                Verbs.freed(
                        FunctionPointers.call(device.operation(IbvContextOps.DEALLOC_MW), pointer), "a memory window");
            }
        }
    }
}
