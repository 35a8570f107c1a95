package org.fabric.util.verbs;

import java.nio.ByteBuffer;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Abi.IbvAsyncEvent;
import org.fabric.util.verbs.Abi.IbvContext;

/** A device's asynchronous events: changes of its ports, and errors that belong to no request. */
public final class AsyncEvents {
    private final VerbsDevice device;
    private final ByteBuffer event = RdmaCore.struct();
    private final long eventAddress = Pages.addressOf(event);
    private final int descriptor;

    /** Takes events, each after it has been acknowledged. */
    public interface Listener {
        /** The {@code subject} points to the queue pair or completion queue, for the types that have one. */
        void event(int type, long subject);
    }

    public AsyncEvents(VerbsDevice device) {
        this.device = device;
        descriptor = RdmaCore.integer(device.context(), IbvContext.ASYNC_FD);
        Libc.makeNonBlocking(descriptor);
    }

    /** Returns a descriptor that is readable while events wait. It closes with the device. */
    public int descriptor() {
        return descriptor;
    }

    public void dispatch(Listener listener) {
        while (Verbs.calls().ibv_get_async_event(device.context(), eventAddress) == 0) {
            int type = event.getInt(IbvAsyncEvent.EVENT_TYPE);
            long subject = event.getLong(IbvAsyncEvent.ELEMENT);
            Verbs.calls().ibv_ack_async_event(eventAddress);
            listener.event(type, subject);
        }
    }
}
