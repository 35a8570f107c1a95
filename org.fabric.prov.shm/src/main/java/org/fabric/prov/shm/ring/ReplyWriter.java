package org.fabric.prov.shm.ring;

import java.nio.ByteBuffer;

/** Writes into a ring of replies. A method that returns false has found the ring full, and has written nothing. */
public final class ReplyWriter {
    private final ByteBuffer memory;
    private final RingWriter ring;
    private final Doorbell doorbell;

    public ReplyWriter(Segment segment, RingWriter ring, Doorbell doorbell) {
        this.doorbell = doorbell;
        memory = segment.memory();
        this.ring = ring;
    }

    /**
     * Returns where a result of this length can be put before {@link #done(int, int, int)}, or {@link RingWriter#FULL}.
     */
    public int claimResult(int length) {
        int at = ring.claim(Frame.SHORT + length);
        return at == RingWriter.FULL ? at : at + Frame.SHORT;
    }

    public boolean hasRoom() {
        return ring.hasRoom(Frame.LINE);
    }

    public boolean done(int id, int status) {
        return done(id, status, 0);
    }

    public boolean done(int id, int status, int resultLength) {
        int at = ring.claim(Frame.SHORT + resultLength);
        if (at == RingWriter.FULL) {
            return false;
        }
        memory.putInt(at + Frame.STATUS, status);
        return publish(at, Frame.DONE, id, Frame.SHORT + resultLength);
    }

    public boolean pull(int id, long length) {
        int at = ring.claim(Frame.LONG);
        if (at == RingWriter.FULL) {
            return false;
        }
        memory.putLong(at + Frame.LENGTH, length);
        return publish(at, Frame.PULL, id, Frame.LONG);
    }

    /** There must be {@linkplain #hasRoom() room}. */
    public void lend(int id, int loan, long offset, long serial) {
        int at = ring.claim(Frame.LONG);
        memory.putInt(at + Frame.LOAN, loan);
        memory.putLong(at + Frame.LOAN_OFFSET, offset);
        memory.putLong(at + Frame.READ_SERIAL, serial);
        publish(at, Frame.LEND, id, Frame.LONG);
    }

    private boolean publish(int at, int type, int id, int length) {
        memory.putInt(at + Frame.ID, id);
        ring.publish(type, 0, length);
        doorbell.ring();
        return true;
    }
}
