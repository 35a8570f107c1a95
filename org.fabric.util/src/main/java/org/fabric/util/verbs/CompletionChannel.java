package org.fabric.util.verbs;

import java.nio.ByteBuffer;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Abi.IbvCompChannel;

/** An {@code ibv_comp_channel}: a descriptor that becomes readable when an armed completion queue gets an entry. */
public final class CompletionChannel implements AutoCloseable {
    final long pointer;

    private final Verbs.Calls calls = Verbs.calls();
    private final ByteBuffer event = RdmaCore.struct();
    private final long eventAddress = Pages.addressOf(event);
    private final int descriptor;
    private boolean closed;

    public CompletionChannel(VerbsDevice device) {
        pointer = calls.ibv_create_comp_channel(device.context());
        if (pointer == 0) {
            throw Errno.exception(RdmaCore.errno(), "create a completion channel on " + device);
        }
        descriptor = RdmaCore.integer(pointer, IbvCompChannel.FD);
        Libc.makeNonBlocking(descriptor);
    }

    /** Returns the {@code ibv_comp_channel}. */
    public long pointer() {
        return pointer;
    }

    public int descriptor() {
        return descriptor;
    }

    /** Takes one event if there is any. Its queue is then no longer armed. */
    public boolean takeEvent() {
        if (calls.ibv_get_cq_event(pointer, eventAddress, eventAddress + Long.BYTES) != 0) {
            return false;
        }
        // Destroying a queue would wait for ever for an event that was taken and not acknowledged.
        calls.ibv_ack_cq_events(event.getLong(0), 1);
        return true;
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            Verbs.freed(calls.ibv_destroy_comp_channel(pointer), "a completion channel");
        }
    }
}
