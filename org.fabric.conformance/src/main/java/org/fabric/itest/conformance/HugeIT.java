package org.fabric.itest.conformance;

import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.ErrorCode.TRUNCATED;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Trait.AMPLE;
import static org.fabric.itest.conformance.Trait.TOLERANT;
import static org.fabric.itest.conformance.Trait.UNLIMITED;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import org.fabric.api.Buffer;
import org.fabric.api.Completion.Kind;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Rig;

/** Lengths and offsets that do not fit in 32 bits. */
class HugeIT {
    private static final long GIB = 1L << 30;

    /** Prime, so that marks fall on every side of whatever pieces a provider moves. */
    private static final long STRIDE = 1_000_003;

    @Conformance(given = {UNLIMITED, AMPLE})
    void messageOfTwoGibibytesAndOneByte(Pair pair) throws Exception {
        long length = 2 * GIB + 1;
        Rig.require(availableMemory() > 5 * GIB, "5 GiB of free memory");
        pair.run(
                sender -> {
                    Buffer buffer = sender.node.buffer(Memory.ALLOCATED, length);
                    marks(length).forEach(offset -> buffer.putLong(offset, ~offset));
                    Operation send = sender.start(
                            Kind.SEND,
                            context -> Messaging.any(sender.info)
                                    .send(sender.endpoint, sender.peer, buffer.span(), TransmitFlags.NONE, 0, context));
                    assertEquals(length, send.succeeds().length());
                },
                receiver -> {
                    Buffer buffer = receiver.node.buffer(Memory.ALLOCATED, length + 1);
                    buffer.putByte(length, (byte) 77);
                    Operation receive = receiver.start(
                            Kind.RECEIVE,
                            context -> Messaging.any(receiver.info)
                                    .receive(receiver.endpoint, null, buffer.span(), ReceiveFlags.NONE, context));
                    assertEquals(length, receive.succeeds().length());
                    marks(length).forEach(offset -> assertEquals(~offset, buffer.getLong(offset)));
                    assertEquals(77, buffer.getByte(length));
                });
    }

    @Conformance(given = {UNLIMITED, TOLERANT})
    void truncationLosesMoreThanTwoGibibytes(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Buffer sparse = node.buffer(Memory.MAPPED, 2 * GIB + 101);
        sparse.put(0, payload(100));
        Operation send = port.start(
                Kind.SEND,
                context -> messaging.send(port.endpoint, port.peer, sparse.span(), TransmitFlags.NONE, 0, context));
        Operation receive = port.receive(messaging, 100);

        assertEquals(2 * GIB + 1, receive.fails(TRUNCATED).lostLength());
        receive.block.assertHolds(payload(100));
        send.succeeds();
    }

    @Conformance(
            needs = {RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE},
            given = AMPLE)
    void rmaPastFourGibibytesOfASparseFile(Pair pair) throws Exception {
        List<Long> offsets = List.of(2 * GIB - 3, 4 * GIB - 3, 4 * GIB + GIB / 2 + 1);
        pair.run(
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    for (long offset : offsets) {
                        for (int size : Payloads.few(initiator.info)) {
                            initiator
                                    .write(payload(offset, size), region, offset)
                                    .succeeds();
                            initiator.read(size, region, offset).delivers(payload(offset, size));
                        }
                    }
                    initiator.meet();
                },
                target -> {
                    Buffer file = target.node.buffer(Memory.MAPPED, 5 * GIB);
                    target.share(target.node
                            .domain
                            .register(file, Port.REMOTE_RIGHTS)
                            .remote());
                    target.meet();
                    for (long offset : offsets) {
                        byte[] written = new byte[largest(target.info)];
                        file.get(offset, written);
                        assertArrayEquals(payload(offset, written.length), written);
                    }
                    assertEquals(0, file.getLong(GIB / 2 + 1), "an offset was cut to 32 bits");
                });
    }

    private static LongStream marks(long length) {
        long last = length - Long.BYTES;
        return LongStream.concat(
                LongStream.iterate(0, offset -> offset < last - Long.BYTES, offset -> offset + STRIDE),
                LongStream.of(last));
    }

    /** The kernel's estimate, which counts the page cache as free, unless a container's limit is lower. */
    private static long availableMemory() throws IOException {
        long limit =
                ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
        return Files.readAllLines(Path.of("/proc/meminfo")).stream()
                .filter(line -> line.startsWith("MemAvailable:"))
                .mapToLong(line -> Math.min(limit, Long.parseLong(line.replaceAll("\\D", "")) * 1024))
                .sum();
    }
}
