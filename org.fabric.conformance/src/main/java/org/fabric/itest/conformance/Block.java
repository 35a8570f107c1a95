package org.fabric.itest.conformance;

import static org.junit.jupiter.api.Assertions.fail;

import java.time.Duration;
import java.util.Arrays;
import org.fabric.api.Buffer;
import org.fabric.api.Span;

/** Memory for one transfer, between guard bytes that every check of its contents covers too. */
final class Block {
    /** The block's offset in its buffer: aligned for atomics, but not to a cache line. */
    static final int GUARD = 72;

    private static final byte BLANK = (byte) 0xA5;

    final Buffer buffer;
    final int length;
    final Span span;

    Block(Buffer buffer) {
        this.buffer = buffer;
        length = Math.toIntExact(buffer.size() - 2 * GUARD);
        span = buffer.span(GUARD, length);
        clear();
    }

    /** Returns what untouched memory holds. */
    static byte[] blank(int length) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, BLANK);
        return bytes;
    }

    Block fill(byte[] contents) {
        buffer.put(GUARD, contents);
        return this;
    }

    void clear() {
        buffer.put(0, blank(length + 2 * GUARD));
    }

    byte[] contents() {
        byte[] bytes = new byte[length];
        buffer.get(GUARD, bytes);
        return bytes;
    }

    /** Checks that the block starts with these bytes, and that nothing else in the buffer has changed. */
    void assertHolds(byte[] start) {
        assertHolds(0, start);
    }

    void assertHolds(int offset, byte[] bytes) {
        byte[] expected = blank(length + 2 * GUARD);
        System.arraycopy(bytes, 0, expected, GUARD + offset, bytes.length);
        byte[] actual = new byte[expected.length];
        buffer.get(0, actual);
        int at = Arrays.mismatch(expected, actual);
        if (at >= 0) {
            fail("a block of %d bytes that should hold %d from offset %d has 0x%02x in place of 0x%02x at offset %d"
                    .formatted(length, bytes.length, offset, actual[at], expected[at], at - GUARD));
        }
    }

    /** Advances the domain in the smallest steps until a transfer has begun to fill the block with these bytes. */
    void awaitStartOf(byte[] start, Node node) throws InterruptedException {
        byte[] actual = new byte[start.length];
        node.waitFor("a transfer to begin", () -> Arrays.equals(start, actual), () -> {
            Thread.sleep(1);
            node.progress(Duration.ZERO);
            buffer.get(GUARD, actual);
        });
    }

    /** Checks the guard bytes alone. */
    void assertGuarded() {
        assertHolds(contents());
    }

    void assertUntouched() {
        assertHolds(new byte[0]);
    }
}
