package org.fabric.util.endpoint;

/** The part of a transport that holds an operation beyond the call that started it. */
public interface Carrier {
    /** Never touches the operation's memory again, lets no peer do so, and fails the operation. */
    void abandon(Failure why);

    /**
     * For a receive whose bytes come only while their sender makes progress, returns the offset up to which its payload
     * has been written. The host may then give the operation other memory between two calls of the transport, so that a
     * sender which has stalled does not keep a receive from others. The transport must therefore go through {@link
     * Operation#payload()} for every piece.
     *
     * @return -1 if the memory cannot be exchanged now, as while a device writes to it
     */
    default long filled() {
        return -1;
    }

    /**
     * For a receive whose memory can be {@linkplain #filled exchanged}: stops its transfer, or lets it go on. Bytes that
     * are under way may still arrive. The host asks for this when the message has lost its receive and there is no room
     * to keep all of it.
     *
     * @return false if it cannot stop the transfer
     */
    default boolean holdBack(boolean held) {
        return false;
    }
}
