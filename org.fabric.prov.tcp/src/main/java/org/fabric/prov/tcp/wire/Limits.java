package org.fabric.prov.tcp.wire;

/** The sizes that both ends of a connection rely on. */
public final class Limits {
    /** The longest message that can be injected. */
    public static final int INJECT_SIZE = 4096;

    /** The most operations that an endpoint has pending with one peer. */
    public static final int TRANSMIT_QUEUE_SIZE = 1024;

    /** The longest message that is sent at once. A longer one waits for its receive, where the dialect allows. */
    public static final int MAX_EAGER = 64 * 1024;

    /** The most bytes of operands in one atomic. */
    public static final int MAX_ATOMIC = 4096;

    /** The longest payload, which is all the address space that a process has by default. */
    public static final long MAX_PAYLOAD = 1L << 47;

    /** The credit with which a sender starts, in bytes. */
    public static final int CREDIT_WINDOW = 512 * 1024;

    /** The credit that a message costs beside its bytes, for the receiver's record of it. */
    public static final int CREDIT_PER_MESSAGE = 512;

    private Limits() {}
}
