package org.fabric.prov.verbs.rxm.queue;

import java.nio.ByteBuffer;

/** One entry of a {@link SendQueue}. It is used again once its completion has been handled. */
public final class WorkRequest {
    /** In place of an owner's id, it says that nobody waits for the completion. */
    public static final int NO_OWNER = -1;

    // The memory that the device is given: the request's room in the ring, unless other memory has been named.
    long address;
    int length;
    int localKey;
    /** Where its room starts in the ring's bytes. */
    int index;
    /** The ring's position after its room. */
    long end;

    int owner;
    boolean isRead;

    private final ByteBuffer ring;
    private long position;

    WorkRequest(ByteBuffer ring) {
        this.ring = ring;
    }

    /** Returns the bytes in which its room lies, from {@link #index()} on. */
    public ByteBuffer bytes() {
        return ring;
    }

    public int index() {
        return index;
    }

    public int length() {
        return length;
    }

    /** Returns the id with which it was posted. */
    public int owner() {
        return owner;
    }

    /** Returns where its bytes belong in their transfer, if its owner has noted that. */
    public long position() {
        return position;
    }

    public void position(long inTransfer) {
        position = inTransfer;
    }

    /** Names the registered memory that the device is to use. */
    public void use(long memory, int bytes, int key) {
        address = memory;
        length = bytes;
        localKey = key;
    }
}
