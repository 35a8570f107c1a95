package org.fabric.prov.verbs.device;

/** What the device says of a receive that has succeeded. It is valid only during the call that passes it. */
public interface WorkCompletion {
    /** Returns the bytes that were received or written. Those of a datagram include its 40-byte prefix. */
    long length();

    /** Returns whether a peer's write with immediate data has used the receive up, and left its memory untouched. */
    boolean isWrite();

    boolean hasImmediate();

    /** Returns the immediate data in the host's byte order. */
    int immediate();
}
