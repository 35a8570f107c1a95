package org.fabric.util.memory;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.Settings;
import org.fabric.api.Span;
import org.fabric.api.Threading;
import org.fabric.util.hmem.DeviceDomain;
import org.fabric.util.hmem.DeviceMemory;
import org.fabric.util.progress.Engine;
import org.fabric.util.settings.ToolkitSettings;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A payload's copies of device memory, on a device that lands nothing before it must. */
@Timeout(60)
class DevicePayloadTest {
    private static final int CHUNK = 512 << 10;
    private static final int PIECE = 8 << 10;

    private long nanoTime;
    private final LateRuntime runtime = new LateRuntime();
    private final Engine engine = new Engine(Threading.SAFE, ToolkitSettings.from(Settings.system()), () -> nanoTime);
    private final DeviceDomain devices = new DeviceDomain(DeviceMemory.of(runtime), engine);
    private final BufferGate gate = new BufferGate(engine, devices);
    private final Buffers buffers = new HostBuffers(0, devices.memory());
    private final ByteBuffer piece = ByteBuffer.allocate(PIECE);

    @AfterEach
    void stop() {
        runtime.stopActions.forEach(Runnable::run);
        engine.lock();
        engine.close();
        engine.unlock();
        assertThat(runtime.running).isZero();
        assertThat(runtime.allocations()).isZero();
    }

    @Test
    void senderFetchesAheadInWholeChunks() {
        Payload payload = payloadOf(buffers.allocateDevice(0, 8 * CHUNK).span());

        payload.copyTo(0, piece, 0, PIECE);
        assertThat(runtime.running).as("copies that overlap the wire").isEqualTo(2);

        for (int at = PIECE; at < 8 * CHUNK; at += PIECE) {
            payload.copyTo(at, piece, 0, PIECE);
        }
        assertThat(runtime.copies).isEqualTo(8);
    }

    @Test
    void receiverLetsChunksLandBehindItAndWaitsOnlyAtItsLastByte() {
        Buffer buffer = buffers.allocateDevice(0, 8 * CHUNK);
        Payload payload = payloadOf(buffer.span());
        Arrays.fill(piece.array(), (byte) 7);

        for (int at = 0; at < 8 * CHUNK; at += PIECE) {
            payload.copyFrom(at, piece, 0, PIECE);
        }

        assertThat(runtime.mostRunning).isEqualTo(3);
        assertThat(runtime.copies).isEqualTo(8);
        assertThat(runtime.bytesAt(buffer.deviceAddress())).containsOnly(7);
    }

    @Test
    void bytesThatComeAgainDoNotRaceTheirFirstCopy() {
        Payload payload = payloadOf(buffers.allocateDevice(0, 2 * CHUNK).span());

        for (int turn = 0; turn < 3; turn++) {
            payload.copyFrom(0, piece, 0, PIECE);
        }
        payload.settle();

        assertThat(runtime.copies).isEqualTo(3);
        assertThat(runtime.mostRunning).isOne();
    }

    @Test
    void stalledTransfersGiveTheirChunksUpUnlessTheyHoldThem() {
        Span memory = buffers.allocateDevice(0, 3 * CHUNK).span();
        Payload held = payloadOf(memory);
        held.hold(0);
        for (int i = 0; i < 4; i++) {
            payloadOf(memory).copyTo(0, piece, 0, PIECE);
        }
        Payload late = payloadOf(memory);

        assertThat(copiesFor(() -> late.copyTo(0, piece, 0, PIECE)))
                .as("its own piece alone")
                .isOne();
        nanoTime += 20_000_000;
        assertThat(copiesFor(() -> late.copyTo(PIECE, piece, 0, PIECE))).isEqualTo(3);
        assertThat(copiesFor(() -> held.copyTo(2 * CHUNK, piece, 0, PIECE))).isZero();
    }

    @Test
    void slowSendersThatOutnumberTheChunksDoNotRobEachOtherWithoutEnd() {
        Span memory = buffers.allocateDevice(0, 16 * CHUNK).span();
        List<Payload> senders = new ArrayList<>();
        while (senders.size() < 16) {
            senders.add(payloadOf(memory));
        }
        ByteBuffer ring = ByteBuffer.allocate(CHUNK / 2);

        for (int at = 0; at < memory.length(); at += ring.capacity()) {
            for (Payload sender : senders) {
                nanoTime += 20_000_000;
                sender.copyTo(at, ring, 0, ring.capacity());
            }
        }

        devices.statistics().report((name, count) -> assertThat(count).as(name).isLessThan(20 * memory.length()));
    }

    @Test
    void failureFollowsTheBytesIntoOtherMemory() {
        Payload spoilt = payloadOf(buffers.allocateDevice(0, 2 * PIECE).span());
        Payload heir = payloadOf(buffers.wrap(new byte[2 * PIECE]).span());
        runtime.failingCopy = 0;
        spoilt.copyFrom(0, piece, 0, PIECE);

        heir.copyFrom(spoilt, PIECE);

        assertThat(heir.damage(PIECE)).isEqualTo("LATE: the copy failed");
        assertThat(spoilt.hasFailed()).as("it is free for another message").isFalse();
    }

    /** More transfers than there are chunks take turns, each in pieces that overtake each other. */
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void anyMixOfSpansPiecesAndTransfersKeepsItsBytes(int seed) {
        Random random = new Random(seed);
        List<Transfer> transfers = new ArrayList<>();
        while (transfers.size() < 20) {
            transfers.add(new Transfer(random));
        }
        while (!transfers.isEmpty()) {
            nanoTime += random.nextInt(1_000_000);
            Transfer transfer = transfers.get(random.nextInt(transfers.size()));
            if (!transfer.step(random)) {
                transfers.remove(transfer);
            }
        }
    }

    private Payload payloadOf(Span... spans) {
        long length = Arrays.stream(spans).mapToLong(Span::length).sum();
        return new Payload(devices, () -> length).set(List.of(spans), gate, true);
    }

    private int copiesFor(Runnable action) {
        int before = runtime.copies;
        action.run();
        return runtime.copies - before;
    }

    /** Fills its memory in a shuffled order, and then reads it back. */
    private final class Transfer {
        private final Span[] spans;
        private final byte[] bytes;
        private final Payload payload;
        private final List<Integer> unwritten = new ArrayList<>();
        private int read;

        Transfer(Random random) {
            spans = new Span[1 + random.nextInt(4)];
            for (int i = 0; i < spans.length; i++) {
                int size = 1 + random.nextInt(2 * CHUNK);
                Buffer buffer =
                        random.nextInt(4) == 0 ? buffers.wrap(new byte[size + 9]) : buffers.allocateDevice(0, size + 9);
                spans[i] = buffer.span(9, size);
            }
            payload = payloadOf(spans);
            bytes = new byte[(int) payload.length()];
            random.nextBytes(bytes);
            for (int at = 0; at < bytes.length; at += PIECE) {
                unwritten.add(at);
                if (unwritten.size() > 3 && random.nextInt(4) == 0) {
                    Collections.swap(unwritten, unwritten.size() - 1, unwritten.size() - 1 - random.nextInt(4));
                }
            }
        }

        /** Returns false when it has ended. */
        boolean step(Random random) {
            if (!unwritten.isEmpty()) {
                int at = unwritten.remove(0);
                payload.copyFrom(at, ByteBuffer.wrap(bytes), at, Math.min(PIECE, bytes.length - at));
                if (unwritten.isEmpty()) {
                    assertLanded();
                }
                return true;
            }
            if (random.nextInt(200) == 0) {
                payload.hold(read);
            }
            int count = Math.min(1 + random.nextInt(PIECE), bytes.length - read);
            payload.copyTo(read, piece, 0, count);
            assertThat(Arrays.mismatch(piece.array(), 0, count, bytes, read, read + count))
                    .isEqualTo(-1);
            read += count;
            return read < bytes.length;
        }

        private void assertLanded() {
            ByteBuffer landed = ByteBuffer.allocate(bytes.length);
            for (Span span : spans) {
                span.buffer().get(span.offset(), landed.limit(landed.position() + (int) span.length()));
            }
            assertThat(Arrays.mismatch(landed.array(), bytes)).isEqualTo(-1);
        }
    }
}
