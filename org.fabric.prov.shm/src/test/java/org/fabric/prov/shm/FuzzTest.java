package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Random;
import java.util.function.Consumer;
import org.fabric.api.Access;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.UnixSockets;
import org.fabric.util.memory.Bytes;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Seeded garbage on the socket and in each ring. The peer that wrote it fails, and nothing else is affected. */
class FuzzTest {
    private static final int ROUNDS = Boolean.getBoolean("fabric.soak") ? 20_000 : 400;
    private static final int GUARD = 64;
    private static final int ROOM = 20_000;
    private static final long MAX_ALLOCATION = 8 << 20;
    private static final long[] EDGES = {
        0,
        1,
        8,
        -1,
        4096,
        Frame.MAX_EAGER + 1,
        ROOM,
        ROOM + 1,
        Integer.MAX_VALUE,
        1L << 32,
        Long.MAX_VALUE,
        Long.MIN_VALUE
    };

    @TempDir
    Path directory;

    private final Random random = new Random(20_261_225);
    private Station victim;
    private Station honest;
    private Buffer memory;
    private RemoteRegion region;

    @BeforeEach
    void open() {
        victim = Station.on(directory);
        honest = Station.on(directory);
        memory = victim.domain.buffers().allocate(GUARD + ROOM + GUARD);
        region = victim.domain
                .register(memory.span(GUARD, ROOM), EnumSet.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote();
        honest.sendTo(victim, 100);
    }

    @AfterEach
    void close() {
        honest.close();
        victim.close();
    }

    @Test
    void garbageInPlaceOfAHello() {
        rounds(rogue -> {
            rogue.greet(victim, hello -> {
                byte[] damaged =
                        Arrays.copyOf(hello, 1 + random.nextInt(random.nextBoolean() ? 60 : UnixSockets.MAX_PACKET));
                damaged[random.nextInt(damaged.length)] ^= (byte) (1 + random.nextInt(255));
                return damaged;
            });
            // Some damage leaves a valid hello, which the next packet then spoils.
            rogue.sockets.send(rogue.socket, Station.randomBytes(2 + random.nextInt(100)));
            rogue.awaitHangUp(victim);
        });
    }

    @Test
    void garbageRequests() {
        rounds(rogue -> {
            rogue.greet(victim, hello -> hello);
            Peer peer = victim.peers.insert(rogue.address);
            for (int i = 0; i < 3; i++) {
                assertThat(victim.endpoint.receive(peer, memory, GUARD, ROOM, ReceiveFlags.NONE, "receive"))
                        .isTrue();
            }
            assertThat(victim.endpoint.receiveTagged(
                            peer, Long.MIN_VALUE + 1, 0, memory, GUARD, 0, ReceiveFlags.NONE, "never"))
                    .isTrue();
            writeFrames(rogue, Segment.REQUESTS, Frame.MESSAGE, Frame.ATOMIC);
            writeFrames(rogue, Segment.BULK, Frame.PIECE, Frame.ABORT);
            finish(rogue, "never", peer);
        });
    }

    @Test
    void garbageReplies() {
        rounds(rogue -> {
            Peer peer = victim.peers.insert(rogue.address);
            Span word = memory.span(GUARD, 8);
            assertThat(victim.endpoint.read(peer, memory, GUARD, ROOM, region, 0, "read"))
                    .isTrue();
            assertThat(victim.endpoint.send(peer, memory, GUARD, ROOM, "send")).isTrue();
            assertThat(victim.endpoint.fetchAtomic(
                            peer, AtomicOp.SUM, Datatype.INT64, word, word, region, 0, TransmitFlags.NONE, "fetch"))
                    .isTrue();
            assertThat(victim.endpoint.receive(peer, memory, GUARD, 0, ReceiveFlags.NONE, "never"))
                    .isTrue();
            rogue.accept();
            writeFrames(rogue, Segment.REPLIES, Frame.DONE, Frame.READ_PIECE);
            writeFrames(rogue, Segment.READS, Frame.DONE, Frame.READ_PIECE);
            finish(rogue, "never", peer);
            assertThat(victim.ended)
                    .extracting(Station.Ended::context)
                    .containsExactlyInAnyOrder("read", "send", "fetch");
        });
    }

    @Test
    void aSegmentOfRandomBytesIsCutOffWithoutAHangUp() {
        rounds(rogue -> {
            rogue.greet(victim, hello -> hello);
            Peer peer = victim.peers.insert(rogue.address);
            assertThat(victim.endpoint.receive(peer, memory, GUARD, ROOM, ReceiveFlags.NONE, "receive"))
                    .isTrue();
            byte[] noise = new byte[Segment.REQUESTS.end()];
            random.nextBytes(noise);
            rogue.segment.memory().put(0, noise);
            rogue.ring();
            assertThat(victim.await("receive").error()).isEqualTo(ErrorCode.PROTOCOL_ERROR);
            victim.peers.remove(peer);
        });
    }

    @Test
    void aFalseRingPositionFailsTheSendThatMeetsIt() {
        try (Rogue rogue = new Rogue(directory)) {
            Peer peer = victim.peers.insert(rogue.address);
            assertThat(victim.endpoint.inject(peer, memory, 0, 8)).isTrue();
            rogue.accept();
            Bytes.putLong(rogue.segment.memory(), Segment.REQUESTS.consumedAt(), -5);
            victim.pollUntil(() -> victim.endpoint.inject(peer, memory, 0, 4096) && !victim.ended.isEmpty());
            assertThat(victim.ended.get(0).message()).contains("impossible ring position");
        }
    }

    private void rounds(Consumer<Rogue> attack) {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        for (int round = 0; round < ROUNDS; round++) {
            victim.ended.clear();
            long allocated = threads.getCurrentThreadAllocatedBytes();
            try (Rogue rogue = new Rogue(directory)) {
                attack.accept(rogue);
            }
            if (round > 0) {
                assertThat(threads.getCurrentThreadAllocatedBytes() - allocated).isLessThan(MAX_ALLOCATION);
            }
            assertThat(victim.endpoint.statistics())
                    .containsEntry("pending.receives", 0L)
                    .containsEntry("pending.transmits", 0L)
                    .containsEntry("shm.channels", 1L);
            for (int i = 0; i < GUARD; i += 8) {
                assertThat(memory.getLong(i) | memory.getLong(GUARD + ROOM + i)).isZero();
            }
            honest.sendTo(victim, 100);
        }
    }

    /** Frames that are nearly right get further into the code than noise does. */
    private void writeFrames(Rogue rogue, Segment.Ring ring, int firstType, int lastType) {
        ByteBuffer shared = rogue.segment.memory();
        RingWriter writer = new RingWriter(rogue.segment, ring);
        for (int count = random.nextInt(6); count > 0; count--) {
            int payload = random.nextBoolean() ? 8 * random.nextInt(3) : random.nextInt(4000);
            int length = (random.nextInt(4) == 0 ? Frame.SHORT : Frame.LONG) + payload;
            int at = writer.claim(length);
            shared.put(at + Frame.SHORT, Station.randomBytes(length - Frame.SHORT));
            Bytes.putLong(shared, at + Frame.KEY, random.nextInt(4) > 0 ? region.key() : random.nextLong());
            Bytes.putInt(shared, at + Frame.ID, random.nextInt(8) > 0 ? random.nextInt(3) : (int) edge());
            Bytes.putInt(
                    shared,
                    at + Frame.STATUS,
                    random.nextBoolean() ? 0 : random.nextInt(2) * random.nextInt(20) << 16 | random.nextInt(11));
            Bytes.putLong(shared, at + Frame.LENGTH, random.nextBoolean() ? payload : edge());
            Bytes.putLong(
                    shared,
                    at + Frame.REGION_ADDRESS,
                    random.nextBoolean() ? edge() : ROOM - payload + random.nextInt(2));
            Bytes.putLong(shared, at + Frame.SENDER_ADDRESS, edge());
            Bytes.putLong(shared, at + Frame.EPOCH, random.nextInt(2));
            int type =
                    random.nextInt(16) > 0 ? firstType + random.nextInt(lastType - firstType + 1) : random.nextInt(256);
            int flags = random.nextInt(16) | (random.nextInt(16) > 0 ? 0 : Frame.BOUNCED);
            if (random.nextInt(8) > 0) {
                writer.publish(type, flags, random.nextInt(16) > 0 ? length : random.nextInt(1 << 16));
            } else {
                writeHalves(shared, writer, at, Frame.header(writer.position() + Frame.HALF_LINE, type, flags, length));
            }
            if (!writer.hasRoom(Frame.LONG + 4000)) {
                break;
            }
        }
        rogue.ring();
        for (int i = 0; i < 3; i++) {
            victim.poll();
        }
    }

    /** Fills a line with a compact message, and behind it another or a frame that may not lie there. */
    private void writeHalves(ByteBuffer shared, RingWriter writer, int at, long misplaced) {
        int flags = Frame.COMPACT | random.nextInt(3);
        long second = Frame.header(
                writer.position() + Frame.HALF_LINE, 1 + random.nextInt(2), flags, 14 + random.nextInt(21));
        Bytes.putLong(shared, at + Frame.HALF_LINE, random.nextBoolean() ? second : misplaced);
        writer.publish(Frame.MESSAGE, Frame.COMPACT, Frame.COMPACT_PAYLOAD + random.nextInt(Frame.MAX_COMPACT + 2));
    }

    /** Whatever was not caught as a violation by now must end when the rogue does. */
    private void finish(Rogue rogue, String context, Peer peer) {
        Libc.close(rogue.socket);
        rogue.socket = -1;
        assertThat(victim.await(context).error()).isIn(ErrorCode.PROTOCOL_ERROR, ErrorCode.PEER_GONE);
        victim.poll();
        victim.peers.remove(peer);
    }

    private long edge() {
        return EDGES[random.nextInt(EDGES.length)];
    }
}
