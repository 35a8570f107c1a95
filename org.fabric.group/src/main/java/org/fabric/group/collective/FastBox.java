package org.fabric.group.collective;

import static org.fabric.group.collective.Spinner.WORD;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.group.transport.Yielder;
import org.jspecify.annotations.Nullable;

/**
 * A shortcut for the shortest messages of the {@link Agreement} between two ranks of one host. A message through a ring
 * moves a cache line for each direction. Here both directions share one line, so the rank that writes second already has
 * what the first has written.
 *
 * <pre>
 *   0 state   8 the lower rank's message   32 state   40 the higher rank's message
 * </pre>
 *
 * A state has the number of the round above its lowest byte, and in that byte the message's length. The receiver spins
 * for a moment, and then swaps the round's number in itself. Whoever swaps second sees that the other was first: a sender
 * then uses the endpoint, on which the receiver can sleep and notice a death. Rounds take two lines in turn, as a rank can
 * be one round ahead.
 */
final class FastBox {
    /** The two lines are apart, as processors fetch lines in pairs. */
    static final int BYTES = 256;

    static final int CAPACITY = 24;

    /** What {@link #take} returns if the message comes through the endpoint. */
    static final int ABSENT = -1;

    private static final int HALF_LINE = 32;

    /** A few microseconds. */
    private static final int SPINS = 200;

    private final ByteBuffer lines;
    private final int outbound;
    private final int inbound;
    private final Spinner spinner;

    /** With a yielder, the receiver hands its core over in place of spinning. */
    FastBox(ByteBuffer lines, boolean isLower, @Nullable Yielder yielder) {
        spinner = new Spinner(SPINS, yielder);
        this.lines = lines.order(ByteOrder.LITTLE_ENDIAN);
        outbound = isLower ? 0 : HALF_LINE;
        inbound = HALF_LINE - outbound;
    }

    /** Returns false if the message must go through the endpoint. */
    boolean offer(long round, ByteBuffer message, int length) {
        if (length > CAPACITY) {
            return false;
        }
        int state = line(round) + outbound;
        copy(message, 0, lines, state + Long.BYTES);
        return (long) WORD.getAndSet(lines, state, round << Byte.SIZE | length) >>> Byte.SIZE != round;
    }

    /** Returns the length of a round's message, or {@link #ABSENT}. It spins only for one that is expected to fit. */
    int take(long round, ByteBuffer message, int expectedLength) {
        int state = line(round) + inbound;
        long seen = expectedLength <= CAPACITY
                ? spinner.await(lines, state, round << Byte.SIZE)
                : (long) WORD.getAcquire(lines, state);
        if (seen >>> Byte.SIZE != round) {
            seen = (long) WORD.getAndSet(lines, state, round << Byte.SIZE);
            if (seen >>> Byte.SIZE != round) {
                return ABSENT;
            }
        }
        copy(lines, state + Long.BYTES, message, 0);
        return (int) seen & 0xFF;
    }

    private static int line(long round) {
        return (int) (round & 1) * (BYTES / 2);
    }

    private static void copy(ByteBuffer from, int fromIndex, ByteBuffer to, int toIndex) {
        for (int i = 0; i < CAPACITY; i += Long.BYTES) {
            to.putLong(toIndex + i, from.getLong(fromIndex + i));
        }
    }
}
