package org.fabric.shell.pingpong;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.Arrays;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/** The contents of one direction's checked messages: byte i of message k is {@code ALPHABET[(7k + i) mod 62]}. */
final class DataPattern {
    private static final String ALPHABET = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    private static final int STEP = 7;
    private static final int REPEATS = 256;

    /** A whole number of alphabets, so that every chunk of a message starts with the same letter. */
    private static final int CHUNK = REPEATS * ALPHABET.length();

    private static final byte[] TEXT = ALPHABET.repeat(REPEATS + 1).getBytes(US_ASCII);

    private final byte[] actual = new byte[CHUNK];
    private long messages;

    /** Writes the next message. */
    void fill(Buffer buffer, int length) {
        int first = nextMessage();
        for (long offset = 0; offset < length; offset += CHUNK) {
            buffer.put(offset, TEXT, first, (int) Math.min(CHUNK, length - offset));
        }
    }

    /** Throws unless the buffer holds the next message. */
    void check(Buffer buffer, int length) {
        int first = nextMessage();
        for (long offset = 0; offset < length; offset += CHUNK) {
            int count = (int) Math.min(CHUNK, length - offset);
            buffer.get(offset, actual, 0, count);
            int wrong = Arrays.mismatch(actual, 0, count, TEXT, first, first + count);
            if (wrong >= 0) {
                throw new FabricException(
                        ErrorCode.CHECKSUM,
                        "data check failed: byte %d of %d in message %d is 0x%02x, not 0x%02x; has the peer -c too?"
                                .formatted(offset + wrong, length, messages, actual[wrong], TEXT[first + wrong]));
            }
        }
    }

    private int nextMessage() {
        return (int) (STEP * messages++ % ALPHABET.length());
    }
}
