package org.fabric.itest.conformance;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.Info;
import org.fabric.itest.support.Scale;

/** What tests send. Both sides make the same bytes from the same numbers. */
final class Payloads {
    /** Beyond where any provider still sends a message ahead of its receive. */
    static final int LARGE = (Scale.isReduced() ? 256 << 10 : 2 << 20) + 3;

    private Payloads() {}

    static byte[] payload(int length) {
        return payload(length, length);
    }

    static byte[] payload(long seed, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    static byte[] prefix(byte[] bytes, int length) {
        return Arrays.copyOf(bytes, Math.min(length, bytes.length));
    }

    static byte[] concat(List<byte[]> parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        parts.forEach(all::writeBytes);
        return all.toByteArray();
    }

    /**
     * Returns lengths that meet every size class, wherever a provider draws them: each power of two up to 128 KiB and
     * the inject size, all with their neighbours, and one far beyond. A reduced scale keeps 1 B, 16 KiB and 128 KiB.
     */
    static List<Integer> sizes(Info info) {
        IntStream bits = Scale.isReduced() ? IntStream.of(0, 14, 17) : IntStream.rangeClosed(0, 17);
        IntStream edges = IntStream.concat(bits.map(bit -> 1 << bit), IntStream.of(info.injectSize()));
        return IntStream.concat(
                        edges.flatMap(edge -> IntStream.of(edge - 1, edge, edge + 1)), IntStream.of(largest(info)))
                .filter(size -> size >= 0 && size <= info.maxMessageSize())
                .distinct()
                .sorted()
                .boxed()
                .toList();
    }

    /** Returns a few lengths, far apart, for tests that cannot afford all of {@link #sizes}. */
    static List<Integer> few(Info info) {
        return Stream.of(0, 8, 1000, 70_000, largest(info))
                .filter(size -> size <= info.maxMessageSize())
                .distinct()
                .toList();
    }

    static List<Integer> injectable(Info info) {
        return sizes(info).stream().filter(size -> size <= info.injectSize()).toList();
    }

    static int largest(Info info) {
        return capped(info, LARGE);
    }

    /** Returns a length, or that of the entry's largest message if that is less. */
    static int capped(Info info, int length) {
        return (int) Math.min(length, info.maxMessageSize());
    }

    static List<byte[]> of(List<Integer> lengths) {
        return lengths.stream().map(Payloads::payload).toList();
    }
}
