package org.fabric.prov.shm.ring;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import org.fabric.util.memory.Bytes;

/**
 * The word that says how far the receiver has served a channel, and by which either side can cut it there. The
 * sender reads it only when the channel ends, so the receiver's stores stay in its own cache.
 *
 * <pre>
 *  bits 5 to 63: position in the request ring      bit 2: accepted      bits 0 and 1: state
 * </pre>
 *
 * On a channel that can be handed over, the receiver holds the gate while it serves. A sender that has sealed it
 * therefore knows which requests have had their effect and their reply, and that no other ever will.
 */
public final class Gate {
    private static final long OPEN = 0;
    private static final long SERVING = 1;
    /** The receiver takes its last frames, and will seal. */
    private static final long SEALING = 2;

    private static final long SEALED = 3;
    private static final long STATE = 3;
    private static final long ACCEPTED = 4;

    private final ByteBuffer memory;
    private final boolean sealable;

    /** What the receiver stored last. */
    private long open;

    public Gate(Segment segment, boolean sealable) {
        this.sealable = sealable;
        memory = segment.memory();
    }

    /** For the receiver: says that it has taken the channel. */
    public void accept() {
        if (Bytes.LONG.compareAndSet(memory, Segment.GATE, OPEN, ACCEPTED)) {
            open = ACCEPTED;
        }
    }

    /** For the receiver: returns false if the channel is sealed. */
    public boolean enter() {
        return !sealable || Bytes.LONG.compareAndSet(memory, Segment.GATE, open, open | SERVING);
    }

    public void leave(long position) {
        if (sealable) {
            store(position);
        }
    }

    /** For the receiver: where nobody can seal, the position is needed only roughly, and waits for a quiet moment. */
    public void report(long position) {
        if (!sealable) {
            store(position);
        }
    }

    /** For the receiver: enters for the last time, or returns false if the sender has sealed the channel. */
    public boolean enterToSeal() {
        return Bytes.LONG.compareAndSet(memory, Segment.GATE, open, open | SEALING);
    }

    public void leaveSealed(long position) {
        Bytes.LONG.setVolatile(memory, Segment.GATE, position | ACCEPTED | SEALED);
    }

    /** For the sender: seals the channel, or returns false if the receiver is inside. */
    public boolean trySeal() {
        long word = read();
        return (word & STATE) == SEALED
                || ((word & STATE) == OPEN && Bytes.LONG.compareAndSet(memory, Segment.GATE, word, word | SEALED));
    }

    /**
     * Returns whether either side has begun to seal it. If not, a receiver that does will see all that has been
     * published.
     */
    public boolean isSealed() {
        VarHandle.fullFence();
        return sealable && (read() & STATE) >= SEALING;
    }

    public boolean isAccepted() {
        return (read() & ACCEPTED) != 0;
    }

    public long position() {
        return read() & -Frame.HALF_LINE;
    }

    private void store(long position) {
        open = position | ACCEPTED;
        Bytes.LONG.setRelease(memory, Segment.GATE, open);
    }

    private long read() {
        return (long) Bytes.LONG.getVolatile(memory, Segment.GATE);
    }
}
