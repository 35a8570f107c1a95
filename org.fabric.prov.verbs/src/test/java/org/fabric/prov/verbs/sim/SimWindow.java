package org.fabric.prov.verbs.sim;

import static org.assertj.core.api.Assertions.assertThat;

import org.fabric.prov.verbs.device.MemoryWindow;
import org.fabric.util.transfer.IntrusiveList;

/** A simulated memory window. */
final class SimWindow implements MemoryWindow {
    final IntrusiveList.Node<Runnable> closer = new IntrusiveList.Node<>(this::close);
    int key;
    boolean closed;
    /** Whether a binding has been posted, and no invalidation has been carried out since. */
    boolean bound;

    private final SimMemory memory;

    SimWindow(SimMemory memory) {
        this.memory = memory;
    }

    @Override
    public int key() {
        return key;
    }

    @Override
    public void release() {
        assertThat(bound && !closed).as("released while it may be bound").isFalse();
        close();
    }

    @Override
    public void close() {
        closed = true;
        closer.unlink();
        memory.unbind(key);
    }
}
