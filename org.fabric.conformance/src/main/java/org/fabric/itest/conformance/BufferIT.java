package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.ErrorCode.INVALID_ARGUMENT;
import static org.fabric.itest.conformance.Payloads.concat;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertClosed;
import static org.fabric.itest.conformance.Refusals.assertRefused;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.Completion.Kind;
import org.fabric.api.FabricException;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.junit.jupiter.api.io.TempDir;

/** The buffers that a domain hands out. */
class BufferIT {
    @Conformance
    void numbersAreLittleEndianAndNeedNoAlignment(Node node, Memory memory) {
        Buffer buffer = node.buffer(memory, 14);
        buffer.putLong(1, 0x0807_0605_0403_0201L);
        buffer.putInt(9, 0x0C0B_0A09);
        buffer.putByte(13, (byte) 13);
        byte[] bytes = new byte[14];
        buffer.get(0, bytes);

        assertArrayEquals(new byte[] {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}, bytes);
        assertEquals(0x0605_0403, buffer.getInt(3));
        assertEquals(0x0C0B_0A09_0807_0605L, buffer.getLong(5));
        assertEquals(memory != Memory.HEAP, buffer.isDirect());
    }

    @Conformance
    void accessOutsideOrAfterCloseIsRefused(Node node, Memory memory) {
        Buffer buffer = node.buffer(memory, 16);
        assertRefused(INVALID_ARGUMENT, () -> buffer.getByte(16));
        assertRefused(INVALID_ARGUMENT, () -> buffer.putInt(13, 0));
        assertRefused(INVALID_ARGUMENT, () -> buffer.getLong(-1));
        assertRefused(INVALID_ARGUMENT, () -> buffer.putLong(1L << 32, 0));
        assertRefused(INVALID_ARGUMENT, () -> buffer.put(1, new byte[16]));

        buffer.close();
        buffer.close();
        assertClosed(() -> buffer.getByte(0));
        assertClosed(() -> buffer.put(0, new byte[16]));
    }

    @Conformance
    void wrapperSeesOnlyTheRemainingBytesAndMovesNothing(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        for (ByteBuffer bytes : List.of(ByteBuffer.allocate(40).slice(5, 30), ByteBuffer.allocateDirect(30))) {
            Buffer buffer = node.domain.buffers().wrap(bytes.position(10).limit(18));
            bytes.clear();
            Operation receive = port.start(
                    Kind.RECEIVE,
                    context -> messaging.receive(port.endpoint, null, buffer.span(), ReceiveFlags.NONE, context));
            port.send(messaging, payload(8)).succeeds();

            assertEquals(0, receive.succeeds().offset());
            assertEquals(ByteBuffer.wrap(concat(List.of(new byte[10], payload(8), new byte[12]))), bytes);
        }
    }

    @Conformance
    void mappedRangeIsTheFilesOwnBytes(Node node, @TempDir Path directory) throws Exception {
        Path file = Files.write(directory.resolve("file"), new byte[10_000]);
        Buffers buffers = node.domain.buffers();
        try (Buffer buffer = buffers.map(file, 5001, 8)) {
            buffer.put(0, payload(8));
            assertArrayEquals(payload(8), Arrays.copyOfRange(Files.readAllBytes(file), 5001, 5009));
        }

        assertRefused(() -> buffers.map(file, 5001, 5000));
        assertRefused(() -> buffers.map(directory.resolve("absent"), 0, 1));
    }

    @Conformance
    void viewSharesTheBytesAndIsSafeAfterTheClose(Node node, Memory memory) {
        Buffer buffer = memory.make(node.domain.buffers(), 16);
        ByteBuffer view = buffer.span(4, 8).asByteBuffer();
        view.putInt(0x0102_0304);
        buffer.putByte(11, (byte) 9);

        assertEquals(0x0403_0201, buffer.getInt(4));
        assertEquals(9, view.getInt());
        assertEquals(0, view.remaining());
        assertEquals(buffer.isDirect(), view.isDirect());
        assertEquals(16, buffer.asByteBuffer().remaining());
        assertRefused(INVALID_ARGUMENT, () -> buffer.asByteBuffer(9, 8));

        buffer.close();
        assertEquals(7, view.putLong(0, 7).getLong(0));
        assertClosed(buffer::asByteBuffer);
    }

    @Conformance
    void readOnlyMappingIsSentAndNeverWritten(Node node, Messaging messaging, @TempDir Path directory)
            throws Exception {
        Port port = node.loopback();
        for (byte[] message : List.of(payload(8), payload(largest(node.info)))) {
            try (Buffer buffer = mapReadOnly(node, directory, message)) {
                Operation receive = port.receive(messaging, message.length);
                Operation send = port.start(
                        Kind.SEND,
                        context -> messaging.send(
                                port.endpoint, port.peer, buffer.span(), TransmitFlags.NONE, 0, context));
                receive.delivers(message);
                send.succeeds();

                assertTrue(buffer.asByteBuffer().isReadOnly());
                assertRefused(INVALID_ARGUMENT, () -> buffer.putByte(0, (byte) 0));
                assertRefused(() -> messaging.receive(port.endpoint, null, buffer.span(), ReceiveFlags.NONE, null));
            }
        }
    }

    @Conformance(needs = {RMA, READ, REMOTE_READ})
    void readOnlyMappingIsReadByPeers(Node node, @TempDir Path directory) throws Exception {
        Port port = node.loopback();
        byte[] bytes = payload(largest(node.info));
        try (Buffer buffer = mapReadOnly(node, directory, bytes)) {
            assertRefused(() -> node.domain.register(buffer, Port.REMOTE_RIGHTS));
            RemoteRegion region =
                    node.domain.register(buffer, Set.of(Access.REMOTE_READ)).remote();
            port.read(bytes.length, region, 0).delivers(bytes);
        } catch (FabricException e) {
            // An older kernel pins memory for writing, even for a device that will only read it.
            assertThat(System.getProperty("os.version")).as(e::getMessage).matches("([345]|6\\.[01])\\..*");
            assertThat(e).hasMessageContainingAll("cannot pin", "Linux 6.2");
        }
    }

    private static Buffer mapReadOnly(Node node, Path directory, byte[] contents) throws IOException {
        Path file =
                Files.write(Files.createTempFile(directory, null, null), concat(List.of(new byte[70_001], contents)));
        assertTrue(file.toFile().setReadOnly());
        return node.domain.buffers().mapReadOnly(file, 70_001, contents.length);
    }

    @Conformance
    void bufferThatTheApplicationDropsStaysAliveForItsSend(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        byte[] message = payload(largest(node.info));
        Operation send = port.start(Kind.SEND, context -> {
            Buffer dropped = node.domain.buffers().allocate(message.length);
            dropped.put(0, message);
            return messaging.send(port.endpoint, port.peer, dropped.span(), TransmitFlags.NONE, 0, context);
        });
        System.gc();
        node.progress(Node.MOMENT);

        port.receive(messaging, message.length).delivers(message);
        send.succeeds();
    }

    /** New memory tends to get the address of what was just freed, where a cached registration would be stale. */
    @Conformance
    void freedMemoryIsNotMistakenForItsSuccessor(Pair pair, Memory memory) throws Exception {
        Pair.Script exchange = side -> {
            for (int round = 0; round < 4; round++) {
                byte[] message = payload(round, largest(side.info));
                Operation receive = side.receive(Messaging.any(side.info), message.length);
                Operation send = side.send(Messaging.any(side.info), message);
                receive.delivers(message);
                send.succeeds();
                receive.block.buffer.close();
                send.block.buffer.close();
                side.meet();
            }
        };
        pair.run(new Setup().memory(memory), exchange, exchange);
    }
}
