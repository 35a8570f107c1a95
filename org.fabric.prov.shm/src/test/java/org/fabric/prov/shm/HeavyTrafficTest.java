package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A busy ring's payloads take turns through its bounce buffer and libc's copy. A way's first trial does not depend on timing. */
class HeavyTrafficTest {
    private static final int LARGE = 300_000;

    /** By then every way has had its first trial. */
    private static final long FIRST_ROUND_BYTES = 144 << 20;

    @TempDir
    Path directory;

    private final Random random = new Random(1);
    private final byte[] text = Station.randomBytes(2 * LARGE);
    private Station sender;
    private Station receiver;
    private Peer peer;
    private Buffer source;
    private Buffer target;

    @BeforeEach
    void open() {
        assumeTrue(Pages.OVERCOMMITS, "vm.overcommit_memory is 2");
        sender = Station.on(directory, "FI_SHM_DISABLE_CMA", "true");
        receiver = Station.on(directory);
        peer = sender.insert(receiver);
        source = sender.direct(text);
        target = receiver.direct(new byte[LARGE]);
    }

    @AfterEach
    void close() throws IOException {
        if (sender != null) {
            sender.close();
            receiver.close();
        }
        assertThat(mappedBounceBuffers()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"8192, false", "8192, true", "300000, false", "300000, true"})
    void messagesArriveWholeByEveryWay(int longest, boolean suitsLibc) {
        if (suitsLibc) {
            Station.vetForLibc(source, target);
        }
        sender.pollUntil(() -> {
            int length = longest - random.nextInt(longest * 7 / 8);
            int offset = random.nextInt(LARGE);
            assertThat(receiver.endpoint.receive(target, 0, length, "in")).isTrue();
            assertThat(sender.endpoint.send(peer, source, offset, length, "out"))
                    .isTrue();
            assertThat(receiver.await("in", sender).error()).isNull();
            assertThat(sender.await("out", receiver).error()).isNull();
            assertTargetHolds(offset, length);
            return sender.statistic("shm.bytes.sent") > FIRST_ROUND_BYTES;
        });
        assertTookEveryWay(sender, suitsLibc);
    }

    @Test
    void aTransferWithAnotherBehindItIsBouncedInLongerPieces() {
        sender.sendUntilBounced(receiver, LARGE);
        long pieces = sender.statistic("shm.copies.bounced");
        long offered = receiver.statistic("shm.bytes.received") + 2 * LARGE;
        assertThat(receiver.endpoint.receive(target, 0, LARGE, "first")).isTrue();
        assertThat(receiver.endpoint.receive(receiver.direct(new byte[LARGE]), 0, LARGE, "second"))
                .isTrue();
        assertThat(sender.endpoint.send(peer, source, 7, LARGE, null)).isTrue();
        assertThat(sender.endpoint.send(peer, source, 0, LARGE, null)).isTrue();
        receiver.pollUntil(() -> receiver.statistic("shm.bytes.received") == offered);

        assertThat(receiver.await("first", sender).error()).isNull();
        assertThat(receiver.await("second", sender).error()).isNull();
        assertTargetHolds(7, LARGE);
        assertThat(sender.statistic("shm.copies.bounced") - pieces)
                .as("five pieces of 64 KiB, and ten of 32")
                .isEqualTo(15);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void readsArriveWholeByEveryWay(boolean suitsLibc) {
        Buffer exposed = receiver.direct(text);
        if (suitsLibc) {
            Station.vetForLibc(exposed, target);
        }
        long[] bytes = {0};
        RemoteRegion region = receiver.domain
                .register(exposed, EnumSet.of(Access.REMOTE_READ))
                .remote();
        sender.pollUntil(() -> {
            int length = 1 + random.nextInt(LARGE);
            int offset = random.nextInt(LARGE);
            assertThat(sender.endpoint.read(peer, target, 0, length, region, offset, "read"))
                    .isTrue();
            assertThat(sender.await("read", receiver).error()).isNull();
            assertTargetHolds(offset, length);
            return (bytes[0] += length) > FIRST_ROUND_BYTES;
        });
        assertTookEveryWay(receiver, suitsLibc);
    }

    @Test
    void bouncedMessagesOutliveTheirSender() {
        sender.sendUntilBounced(receiver, Frame.MAX_EAGER);
        long bounced = sender.statistic("shm.copies.bounced");
        int count = 0;
        while (sender.endpoint.inject(peer, source, count, 4096)) {
            count++;
        }
        assertThat(sender.statistic("shm.copies.bounced") - bounced)
                .isPositive()
                .isEqualTo(count);
        sender.close();
        receiver.pollUntil(() -> receiver.statistic("shm.channels") == 0);
        for (int i = 0; i < count; i++) {
            assertThat(receiver.endpoint.receive(target, 0, LARGE, "in")).isTrue();
            assertTargetHolds(i, (int) receiver.await("in").length());
        }
    }

    /** A sender that closes waits only while it sees its receiver take something. */
    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void aSlowReceiverReportsItsProgressEveryFewMessages(int receives) {
        for (int i = 0; i < receives; i++) {
            assertThat(receiver.endpoint.receive(target, 0, LARGE, "in")).isTrue();
        }
        try (Rogue rogue = new Rogue(directory)) {
            rogue.greet(receiver, hello -> hello);
            BounceBuffer bounce = rogue.segment.bounceBuffer(Segment.REQUESTS);
            bounce.offer((packet, file) -> rogue.sockets.send(rogue.socket, packet, file) > 0);
            receiver.pollUntil(bounce::isOpen);
            RingWriter ring = new RingWriter(rogue.segment, Segment.REQUESTS);
            for (int i = 0; i < 2; i++) {
                rogue.segment.memory().putInt(ring.claim(Frame.LINE) + Frame.BOUNCE_LENGTH, 4096);
                ring.publish(Frame.MESSAGE, Frame.BOUNCED, Frame.LINE);
            }
            rogue.ring();
            receiver.pollUntil(() -> receiver.statistic("shm.received.eager") == 2);
            assertThat(ring.refresh()).isEqualTo(ring.position());
        }
    }

    @Test
    void aSourceThatVanishesHalfWayFailsBothEnds() throws IOException {
        sender.sendUntilBounced(receiver, LARGE);
        Path file = Files.write(directory.resolve("source"), new byte[BounceBuffer.SIZE]);
        Buffer mapped = sender.domain.buffers().map(file, 0, BounceBuffer.SIZE);
        Buffer whole = receiver.direct(new byte[BounceBuffer.SIZE]);
        assertThat(receiver.endpoint.receive(whole, 0, whole.size(), "in")).isTrue();
        assertThat(sender.endpoint.send(peer, mapped, 0, mapped.size(), "out")).isTrue();
        long bounced = sender.statistic("shm.copies.bounced");
        receiver.pollUntil(() -> sender.statistic("shm.copies.bounced") > bounced, sender);
        Files.write(file, new byte[0]);
        assertThat(sender.await("out", receiver).message()).contains("truncated");
        assertThat(receiver.await("in", sender).error()).isEqualTo(ErrorCode.CANCELED);
        sender.sendTo(receiver, LARGE);
    }

    /** Native code can make such a buffer. A truncation under libc's copy would crash the JVM. */
    @Test
    void aFileThatJavaTakesForPlainMemoryNeverMeetsLibc() throws IOException {
        try (NativeFile file = NativeFile.open(Files.write(directory.resolve("source"), text))) {
            long address = Pages.map(file, 0, LARGE);
            try (Buffer disguised = sender.domain.buffers().wrap(Pages.view(address, LARGE))) {
                Station.vetForLibc(disguised);
                assertThat(receiver.endpoint.receive(target, 0, LARGE, "in")).isTrue();
                assertThat(sender.endpoint.send(peer, disguised, 0, LARGE, "out"))
                        .isTrue();
                assertThat(receiver.await("in", sender).error()).isNull();
            } finally {
                Pages.unmap(address, LARGE);
            }
        }
        assertTargetHolds(0, LARGE);
        assertThat(sender.statistic("shm.copies.staged")).isPositive();
        assertThat(sender.statistic("shm.copies.libc")).isZero();
    }

    @Test
    void aBusyBufferComesToBeCopiedByLibc() {
        sender.sendUntil(receiver, LARGE, () -> sender.statistic("shm.copies.libc") > 0);
        assertThat(sender.statistic("shm.bytes.sent")).isGreaterThan(64 << 20);
    }

    /** Both ends are in this process, so each buffer counts twice. */
    @Test
    void aProcessMapsOnlySoManyBuffers() throws IOException {
        List<Station> others = new ArrayList<>();
        try {
            for (int i = 0; i < BounceBuffer.PER_PROCESS / 2; i++) {
                others.add(Station.on(directory, "FI_SHM_DISABLE_CMA", "true"));
                others.get(i).sendUntilBounced(receiver, LARGE);
            }
            sender.sendUntil(receiver, LARGE, () -> sender.statistic("shm.bytes.sent") > FIRST_ROUND_BYTES);
            assertThat(sender.statistic("shm.copies.bounced")).isZero();
            assertThat(mappedBounceBuffers()).isEqualTo(BounceBuffer.PER_PROCESS);
        } finally {
            others.forEach(Station::close);
        }
        sender.sendUntilBounced(receiver, LARGE);
    }

    @ParameterizedTest
    @CsvSource({
        "false, 0, 0, 8, no bounce buffer",
        "true, -4096, 0, 8, no bounce buffer",
        "true, 0, -1, 8, no bounce buffer",
        "true, 0, 0, -1, no bounce buffer",
        "true, 0, 4194300, 8, no bounce buffer",
        "true, 0, 2147483647, 2147483647, no bounce buffer",
        "true, 0, 0, 8193, oversized"
    })
    void aBouncedFrameOutsideAProperBufferCutsItsSenderOff(
            boolean offers, int surplus, int index, int length, String cause) {
        try (Rogue rogue = new Rogue(directory);
                NativeFile file = NativeFile.sealedMemory("fabric-bounce", BounceBuffer.SIZE + surplus, 1)) {
            rogue.greet(receiver, hello -> hello);
            if (offers) {
                rogue.sockets.send(
                        rogue.socket,
                        rogue.segment.bounceBuffer(Segment.REQUESTS).packet(),
                        file);
                receiver.pollUntil(() -> rogue.segment.memory().getInt(Segment.REQUESTS.bounceAnswerAt()) != 0);
            }
            assertThat(receiver.endpoint.receive(
                            receiver.peers.insert(rogue.address), target, 0, LARGE, ReceiveFlags.NONE, "in"))
                    .isTrue();
            RingWriter ring = new RingWriter(rogue.segment, Segment.REQUESTS);
            int at = ring.claim(Frame.LINE);
            rogue.segment.memory().putInt(at + Frame.BOUNCE_INDEX, index).putInt(at + Frame.BOUNCE_LENGTH, length);
            ring.publish(Frame.MESSAGE, Frame.BOUNCED, Frame.LINE);
            rogue.ring();
            assertThat(receiver.await("in").message()).contains(cause);
        }
    }

    private static void assertTookEveryWay(Station writer, boolean suitsLibc) {
        assertThat(writer.statistic("shm.copies.bounced")).isGreaterThan(100);
        assertThat(writer.statistic(suitsLibc ? "shm.copies.libc" : "shm.copies.staged"))
                .isGreaterThan(100);
    }

    private void assertTargetHolds(int offset, int length) {
        assertThat(target.asByteBuffer(0, length).mismatch(ByteBuffer.wrap(text, offset, length)))
                .isEqualTo(-1);
    }

    private static long mappedBounceBuffers() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains("fabric-bounce"))
                .count();
    }
}
