package org.fabric.itest.faults;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.itest.support.Scale;

/** Numbered messages. Each is a stretch of one random text, so a receiver can check it from its number alone. */
public final class Messages {
    public static final int LARGEST = (Scale.isReduced() ? 1 << 18 : 1 << 20) + 4099;

    private static final int OFFSETS = 65_521;
    private static final int[] SIZE_CLASSES = {32, 32, 32, 1024, 1024, 8192, 8192, 16_384, 131_072, LARGEST};
    private static final byte[] TEXT = new byte[OFFSETS + LARGEST];
    private static final ByteBuffer DIRECT_TEXT = ByteBuffer.allocateDirect(TEXT.length);

    static {
        new SplittableRandom(0).nextBytes(TEXT);
        DIRECT_TEXT.put(0, TEXT);
    }

    private Messages() {}

    static Buffer text(Buffers buffers, boolean direct) {
        return direct ? buffers.wrap(DIRECT_TEXT) : buffers.wrap(TEXT);
    }

    public static int offset(long number) {
        return (int) Math.floorMod(number * 7919, (long) OFFSETS);
    }

    /** Returns the length that a message has in mixed traffic. */
    static int length(long number) {
        SplittableRandom random = new SplittableRandom(Soak.SEED * 1_000_003 + number);
        int limit = SIZE_CLASSES[random.nextInt(SIZE_CLASSES.length)];
        return random.nextInt(4) == 0 ? limit : random.nextInt(limit);
    }

    /** Copies the start of the text, far enough for any message of this length. */
    static void fillWithText(Buffer buffer, int length) {
        buffer.put(0, TEXT, 0, OFFSETS + length);
    }

    static byte[] bytes(long number, int length) {
        return Arrays.copyOfRange(TEXT, offset(number), offset(number) + length);
    }

    static void check(Buffer buffer, long at, long number, int length) {
        byte[] found = new byte[length];
        buffer.get(at, found);
        int wrong = Arrays.mismatch(found, 0, length, TEXT, offset(number), offset(number) + length);
        if (wrong >= 0) {
            throw new AssertionError("message " + number + " of " + length + " bytes is wrong from byte " + wrong);
        }
    }
}
