package org.fabric.prov.tcp.stream;

import java.nio.ByteBuffer;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/** A frame as the {@link FrameWriter} sees it. The writer abandons a frame whose memory vanishes half way. */
public interface OutboundFrame extends Carrier {
    /** Writes the header at an index, and returns its size. That is 0 if the frame continues another's payload. */
    int putHeader(ByteBuffer to, int at);

    /** Returns how many bytes follow the header. */
    long payloadLength();

    /** Returns the payload if the frame holds a copy of it, and otherwise null. */
    @Nullable
    ByteBuffer inlinePayload();

    /** Returns the operation's memory, for a payload that is not inline. */
    Payload payload();

    /** Returns whether the peer answers it as soon as it has read it, and many frames before it still wait for that. */
    boolean isPipelined();

    /** Returns the failure of the operation if its memory has vanished, as a truncated file does, and otherwise null. */
    @Nullable
    Failure damage();
}
