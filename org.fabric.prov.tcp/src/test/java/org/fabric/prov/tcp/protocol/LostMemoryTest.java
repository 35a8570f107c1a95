package org.fabric.prov.tcp.protocol;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.Limits;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Memory that is closed or truncated under a transfer. The peer never takes other bytes for the whole payload. */
class LostMemoryTest {
    private static final int CHUNK = 1 << 20;
    private static final int LONG = 3 * CHUNK;

    @TempDir
    Path directory;

    private Simulation net;
    private Side a;
    private Side b;

    @AfterEach
    void close() {
        net.close();
    }

    @ParameterizedTest
    @EnumSource
    void aSendOfWhichNothingHasLeftFailsAlone(Dialect dialect) throws IOException {
        open(dialect);
        a.stream.beforeDirectTransfer(() -> truncate(0));
        Buffer file = map(a, 1000);
        // All three leave in one flush, so only the writer can notice the truncation that comes with the first.
        TransmitFlags more = TransmitFlags.of(TransmitFlag.MORE);
        Transfer first = a.send(a.span(2, 20_000), more);
        Transfer doomed = a.send(file.span(), more);
        Transfer last = a.send(3, 8);
        Transfer[] receives = {b.receive(20_000), b.receive(1000)};
        net.finish(first, doomed, last, receives[0], receives[1]);

        doomed.assertFailed(ErrorCode.INVALID_ARGUMENT, "truncated");
        receives[1].assertGot(3, 8);
        assertStillWorks();
    }

    @Test
    void aFaultInTheKernelCutsALongSendShort() throws IOException {
        open(Dialect.EXTENDED);
        Transfer receive = b.receive(LONG);
        Transfer send = a.send(map(a, LONG).span(), TransmitFlags.NONE);
        a.stream.beforeDirectTransfer(() -> truncate(0));
        net.finish(send, receive);

        send.assertFailed(ErrorCode.INVALID_ARGUMENT, "truncated");
        receive.assertFailed(ErrorCode.CANCELED, "lost the memory");
        assertStillWorks();
    }

    /** The kernel reads zeros from the rest of the last page, so no call fails. */
    @ParameterizedTest
    @EnumSource
    void aTruncationInTheLastChunkAbortsTheConnection(Dialect dialect) throws IOException {
        open(dialect, 2 * CHUNK);
        Transfer receive = b.receive(CHUNK);
        a.stream.beforeDirectTransfer(() -> truncate(CHUNK - 100));
        Transfer send = a.send(map(a, CHUNK).span(), TransmitFlags.NONE);
        Transfer other = a.receive(8);
        net.finish(send, receive, other);

        send.assertFailed(ErrorCode.INVALID_ARGUMENT, "truncated");
        other.assertFailed(ErrorCode.CONNECTION_ABORTED, "truncated");
        receive.assertFailed(ErrorCode.PEER_GONE, "has closed its connection");
    }

    @ParameterizedTest
    @EnumSource
    void aFaultInTheKernelFailsAReceiveAndSparesItsSender(Dialect dialect) throws IOException {
        open(dialect);
        Transfer receive = b.receive(map(b, LONG));
        b.stream.beforeDirectTransfer(() -> truncate(0));
        Transfer send = a.send(0, LONG);
        net.finish(send, receive);

        receive.assertFailed(ErrorCode.INVALID_ARGUMENT, "truncated");
        send.assertSucceeded();
        assertStillWorks();
    }

    @Test
    void aWriteIsDeniedIfItsRegionIsTruncatedMeanwhile() throws IOException {
        open(Dialect.EXTENDED);
        RemoteRegion region = b.expose(map(b, LONG));
        b.stream.beforeDirectTransfer(() -> truncate(LONG - 100));
        assertDenied(a.write(a.span(0, LONG), region));
    }

    @Test
    void aReadIsDeniedIfItsRegionIsTruncatedMeanwhile() throws IOException {
        open(Dialect.EXTENDED);
        RemoteRegion region = b.expose(map(b, LONG));
        b.stream.beforeDirectTransfer(() -> truncate(0));
        assertDenied(a.read(a.allocate(LONG, true), region));
    }

    @Property(tries = 25, seed = "1")
    void aSendWhoseBufferClosesAtAnyMomentArrivesWholeOrNotAtAll(@ForAll long seed) {
        open(new Simulation(Dialect.EXTENDED, seed, 200_000, 64 << 20));
        int length = Limits.MAX_EAGER + 1 + net.random.nextInt(LONG);
        Buffer source = a.allocate(length, net.random.nextBoolean());
        source.put(0, Side.text(0, length));
        Transfer receive = b.receive(length);
        Transfer send = a.send(source.span(), TransmitFlags.NONE);
        for (int steps = net.random.nextInt(2 << net.random.nextInt(10)); steps > 0; steps--) {
            net.step();
        }
        source.close();
        net.finish(send, receive);

        if (receive.hasSucceeded()) {
            receive.assertGot(0, length);
        } else {
            receive.assertFailed(ErrorCode.CANCELED, "closed the buffer");
            send.assertFailed(ErrorCode.CANCELED, "its buffer was closed");
        }
        assertStillWorks();
        net.close();
    }

    private void open(Dialect dialect) {
        open(dialect, 50_000);
    }

    private void open(Dialect dialect, int capacity) {
        open(new Simulation(dialect, 1, capacity, 64 << 20));
    }

    private void open(Simulation simulation) {
        net = simulation;
        a = simulation.a;
        b = simulation.b;
    }

    private Buffer map(Side side, int length) throws IOException {
        return side.domain.buffers().map(Files.write(directory.resolve("file"), Side.text(0, length)), 0, length);
    }

    private void truncate(long size) {
        try (FileChannel channel = FileChannel.open(directory.resolve("file"), StandardOpenOption.WRITE)) {
            channel.truncate(size);
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    private void assertDenied(Transfer access) {
        net.finish(access);
        access.assertFailed(ErrorCode.ACCESS_DENIED, "truncated file");
        assertStillWorks();
    }

    private void assertStillWorks() {
        Transfer send = a.send(7, 100_000);
        Transfer receive = b.receive(100_000);
        net.finish(send, receive);
        send.assertSucceeded();
        receive.assertGot(7, 100_000);
    }
}
