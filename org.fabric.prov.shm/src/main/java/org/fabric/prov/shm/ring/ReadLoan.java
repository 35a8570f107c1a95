package org.fabric.prov.shm.ring;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Bytes;

/**
 * The word by which the two ends agree on a read whose initiator copies the target's device memory itself. A target
 * serves one read at a time, so one word does: the read's serial number, and its state.
 *
 * <pre>
 *   WAITING ──initiator──▶ COPIED or DECLINED        the target withdraws it from any state
 * </pre>
 */
public final class ReadLoan {
    private static final int WAITING = 1;
    private static final int COPIED = 2;
    private static final int DECLINED = 3;

    private final ByteBuffer memory;
    private long serial;

    public ReadLoan(Segment segment) {
        memory = segment.memory();
    }

    // The target's side.

    /** Begins the next loan, and returns its serial number. */
    public long begin() {
        Bytes.LONG.setVolatile(memory, Segment.READ_LOAN, word(++serial, WAITING));
        return serial;
    }

    public boolean isWaiting() {
        return isWaiting(serial);
    }

    public boolean wasCopied() {
        return (long) Bytes.LONG.getVolatile(memory, Segment.READ_LOAN) == word(serial, COPIED);
    }

    public void withdraw() {
        Bytes.LONG.setVolatile(memory, Segment.READ_LOAN, 0L);
    }

    // The initiator's side.

    public boolean isWaiting(long loan) {
        return (long) Bytes.LONG.getVolatile(memory, Segment.READ_LOAN) == word(loan, WAITING);
    }

    public void answer(long loan, boolean copied) {
        Bytes.LONG.compareAndSet(
                memory, Segment.READ_LOAN, word(loan, WAITING), word(loan, copied ? COPIED : DECLINED));
    }

    private static long word(long loan, int state) {
        return loan << 2 | state;
    }
}
