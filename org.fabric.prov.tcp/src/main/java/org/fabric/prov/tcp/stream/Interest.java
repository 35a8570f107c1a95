package org.fabric.prov.tcp.stream;

import java.util.function.IntConsumer;
import org.fabric.util.progress.Engine;

/** The events for which a stream is watched. It makes a system call only when they change. */
public final class Interest {
    private static final int NONE = 0;

    private final ByteStream stream;
    private final IntConsumer handler;
    private boolean polled;
    private int watched = NONE;

    public Interest(ByteStream stream, IntConsumer handler) {
        this.stream = stream;
        this.handler = handler;
    }

    /** See {@link Poller.Pollable#setPolled}. It counts from the next {@link #update} on. */
    public void setPolled(boolean isPolled) {
        polled = isPolled;
    }

    /** A stream that is polled needs no event while it waits for input alone, since reads show that, and then its end. */
    public void update(boolean input, boolean output) {
        int events = polled && input && !output
                ? NONE
                : Engine.HANG_UP | (input ? Engine.INPUT : 0) | (output ? Engine.OUTPUT : 0);
        if (events == watched) {
            return;
        }
        watched = events;
        if (events == NONE) {
            stream.unwatch();
        } else {
            stream.watch(events, handler);
        }
    }
}
