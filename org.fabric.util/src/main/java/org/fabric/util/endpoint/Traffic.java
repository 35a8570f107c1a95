package org.fabric.util.endpoint;

import java.util.function.ObjLongConsumer;
import org.fabric.api.Completion;

/** What an endpoint has moved, on whatever path. */
final class Traffic {
    private long messagesSent;
    private long bytesSent;
    private long messagesReceived;
    private long bytesReceived;
    private long accesses;
    private long bytesAccessed;

    /** Counts a transfer of the application's that has succeeded. */
    void add(Completion.Kind kind, long bytes) {
        if (kind == Completion.Kind.RECEIVE) {
            messagesReceived++;
            bytesReceived += bytes;
        } else if (kind == Completion.Kind.SEND) {
            messagesSent++;
            bytesSent += bytes;
        } else if (kind == Completion.Kind.WRITE || kind == Completion.Kind.READ || kind == Completion.Kind.ATOMIC) {
            accesses++;
            bytesAccessed += bytes;
        }
    }

    void statistics(ObjLongConsumer<String> sink) {
        sink.accept("sent.messages", messagesSent);
        sink.accept("sent.bytes", bytesSent);
        sink.accept("received.messages", messagesReceived);
        sink.accept("received.bytes", bytesReceived);
        sink.accept("rma.operations", accesses);
        sink.accept("rma.bytes", bytesAccessed);
    }
}
