package org.fabric.prov.shm.ring;

import java.nio.ByteBuffer;

/** Writes into a ring of replies. A method that returns false has found the ring full, and has written nothing. */
public final class ReplyWriter {
    private final ByteBuffer memory;
    private final RingWriter ring;
    private final Doorbell doorbell;

    public ReplyWriter(Segment segment, Segment.Ring layout, Doorbell doorbell) {
        this.doorbell = doorbell;
        memory = segment.memory();
        ring = new RingWriter(memory, layout);
    }

    /**
     * Returns where a result of this length can be put before {@link #done(int, int, int)} or {@link #readPiece},
     * or {@link RingWriter#FULL}.
     */
    public int claimResult(int length) {
        int at = ring.claim(Frame.SHORT + length);
        return at == RingWriter.FULL ? at : at + Frame.SHORT;
    }

    /** Returns the position of the next frame. */
    public long position() {
        return ring.position();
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
        return publish(at, Frame.DONE, 0, id, Frame.SHORT + resultLength);
    }

    public boolean pull(int id, long length) {
        int at = ring.claim(Frame.LONG);
        if (at == RingWriter.FULL) {
            return false;
        }
        memory.putLong(at + Frame.LENGTH, length);
        return publish(at, Frame.PULL, 0, id, Frame.LONG);
    }

    /** There must be {@linkplain #hasRoom() room}. */
    public void lend(int id, int loan, long offset, long serial) {
        int at = ring.claim(Frame.LONG);
        memory.putInt(at + Frame.LOAN, loan);
        memory.putLong(at + Frame.LOAN_OFFSET, offset);
        memory.putLong(at + Frame.READ_SERIAL, serial);
        publish(at, Frame.LEND, 0, id, Frame.LONG);
    }

    /** Publishes the piece for which {@link #claimResult} has found room. */
    public void readPiece(int id, int flags, int length) {
        publish(ring.claim(Frame.SHORT + length), Frame.READ_PIECE, flags, id, Frame.SHORT + length);
    }

    private boolean publish(int at, int type, int flags, int id, int length) {
        memory.putInt(at + Frame.ID, id);
        ring.publish(type, flags, length);
        doorbell.ring();
        return true;
    }
}
