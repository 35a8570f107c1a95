package org.fabric.util.memory;

import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import org.fabric.util.progress.Internal;

/**
 * Copies short messages a word at a time. A few words cost less than the call to the JDK's bulk copy, and an access to a
 * {@link LongBuffer} has half the checks of one to a {@link ByteBuffer}. A buffer's range was checked when its operation was accepted.
 */
@Internal
public final class WordCopy {
    private static final int MAX_LENGTH = 4 * Long.BYTES;

    private WordCopy() {}

    /** Returns whether a message has one to four words, of which the last need not be whole. */
    public static boolean suits(int length) {
        return length >= Long.BYTES && length <= MAX_LENGTH;
    }

    /** Copies out a message that {@linkplain #suits suits}, and fills its last word up with zeros. */
    public static void out(HostBuffer from, long offset, LongBuffer to, int index, int length) {
        to.put(index, wordAt(from, offset));
        int last = length - Long.BYTES;
        if (last > 0) {
            for (int done = Long.BYTES; done < last; done += Long.BYTES) {
                to.put(index + done / Long.BYTES, wordAt(from, offset + done));
            }
            // The last eight bytes may reach into the word before. A shift takes its distance modulo 64.
            to.put(index + (length - 1) / Long.BYTES, wordAt(from, offset + last) >>> (-length * Byte.SIZE));
        }
    }

    /** Copies in a message of any length, from memory that is not the buffer's. */
    public static void in(ByteBuffer from, int index, HostBuffer to, long offset, int length) {
        LongBuffer words = to.words;
        if (words == null || !isWholeWords(offset, length)) {
            to.copyFrom(offset, from, index, length);
            return;
        }
        int word = (int) offset >>> 3;
        words.put(word, Bytes.getLong(from, index));
        for (int done = Long.BYTES; done < length; done += Long.BYTES) {
            words.put(++word, Bytes.getLong(from, index + done));
        }
    }

    /** Copies in a message that suits and fills whole words of the buffer. Returns false for any other. */
    public static boolean tryIn(LongBuffer from, int index, HostBuffer to, long offset, int length) {
        LongBuffer words = to.words;
        if (words == null || !isWholeWords(offset, length)) {
            return false;
        }
        int word = (int) offset >>> 3;
        words.put(word, from.get(index));
        for (int done = Long.BYTES; done < length; done += Long.BYTES) {
            words.put(++word, from.get(++index));
        }
        return true;
    }

    private static long wordAt(HostBuffer buffer, long offset) {
        LongBuffer words = buffer.words;
        return words != null && isWordOfFirstWindow(offset)
                ? words.get((int) offset >>> 3)
                : buffer.window(offset).getLong(HostBuffer.index(offset));
    }

    private static boolean isWholeWords(long offset, int length) {
        return suits(length) && isWordOfFirstWindow(offset | (offset + length));
    }

    private static boolean isWordOfFirstWindow(long offset) {
        return (offset & ~(HostBuffer.WINDOW - Long.BYTES)) == 0;
    }
}
