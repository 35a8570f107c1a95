package org.fabric.prov.tcp.stream;

/**
 * Lets the kernel merge the messages of a deep pipeline into full segments, each of which costs both hosts about as much
 * as a short one.
 *
 * <p>Nagle's algorithm holds a short segment back until the one before it is acknowledged. That is notorious where the
 * peer has nothing to say, and its kernel delays the acknowledgement. So it is on only for a write that follows a whole
 * {@linkplain OutboundFrame#isPipelined() pipelined} frame, which the peer answers as soon as it reads it. The last
 * message of a burst is then late by one round trip at most, whether or not this side polls again.
 */
final class NaglePolicy {
    private final ByteStream stream;
    private boolean followsPipelined;
    private boolean on;

    /** Takes a stream on which the algorithm is off. */
    NaglePolicy(ByteStream stream) {
        this.stream = stream;
    }

    /** Sets the stream up for a write, given whether all its frames are pipelined and it ends with a frame's last byte. */
    void beforeWrite(boolean pipelined) {
        if (on != (pipelined && followsPipelined)) {
            on = !on;
            stream.useNagle(on);
        }
        followsPipelined = pipelined;
    }

    /** Hears that the stream has taken only part of the write, and so may end in the middle of a frame. */
    void fellShort() {
        followsPipelined = false;
    }
}
