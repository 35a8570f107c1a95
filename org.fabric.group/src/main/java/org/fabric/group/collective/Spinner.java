package org.fabric.group.collective;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.group.transport.Yielder;
import org.jspecify.annotations.Nullable;

/** Waits briefly for another rank to raise a word of shared memory. If that is in vain, its caller goes to sleep. */
final class Spinner {
    static final VarHandle WORD = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private static final int MAX_BACK_OFF = 255;

    private final int spins;
    private final @Nullable Yielder yielder;

    // Spinning is in vain while the other rank needs this core, so each failure leaves it out of more waits.
    private int backOff;
    private int waitsWithoutSpin;

    /** With a yielder, it hands its core over in place of spinning. */
    Spinner(int spins, @Nullable Yielder yielder) {
        this.spins = spins;
        this.yielder = yielder;
    }

    /** Returns the word's last value, which is less than {@code least} if it has given up. */
    long await(ByteBuffer memory, int index, long least) {
        long seen = (long) WORD.getAcquire(memory, index);
        if (yielder != null) {
            for (int i = 0; i < Yielder.MAX_PER_WAIT && seen < least && yielder.handOver(); i++) {
                seen = (long) WORD.getAcquire(memory, index);
            }
        } else if (seen < least && waitsWithoutSpin > 0) {
            waitsWithoutSpin--;
        } else if (seen < least) {
            for (int i = 0; i < spins && seen < least; i++) {
                Thread.onSpinWait();
                seen = (long) WORD.getAcquire(memory, index);
            }
            waitsWithoutSpin = seen < least ? backOff : 0;
            backOff = seen < least ? Math.min(2 * backOff + 1, MAX_BACK_OFF) : 0;
        }
        return seen;
    }
}
