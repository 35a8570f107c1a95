package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.prov.shm.bulk.Export;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.SharedPages;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Allocated buffers, which a receiver maps. */
class ExportTest {
    private static final int SIZE = 3 << 20;

    @TempDir
    Path directory;

    private Station sender;
    private Station receiver;
    private Peer peer;
    private int seed;

    @BeforeEach
    void open() {
        sender = Station.on(directory);
        receiver = Station.on(directory);
        peer = sender.insert(receiver);
    }

    @AfterEach
    void close() {
        sender.close();
        receiver.close();
    }

    @Test
    void aBufferThatIsSentAgainIsMappedUntilTheChannelEnds() throws IOException {
        try (Buffer source = allocate()) {
            send(source, 0);
            assertThat(importedMappings()).isZero();
            sendUntilMapped(source);
            long mapped = receiver.statistic("shm.received.mapped");
            send(source, 12_345);
            assertThat(receiver.statistic("shm.received.mapped")).isEqualTo(mapped + 1);
            assertThat(importedMappings()).isOne();
            receiver.close();
            assertThat(importedMappings()).isZero();
        }
    }

    @Test
    void aBufferInTheSlotOfAClosedOneDeliversItsOwnBytes() throws IOException {
        // The collector may free a lower slot meanwhile.
        Set<Integer> slots = new HashSet<>();
        boolean fresh;
        do {
            try (Buffer source = allocate()) {
                fresh = slots.add(((HostBuffer) source).shared().slot());
                sendUntilMapped(source);
            }
        } while (fresh);
    }

    @Test
    void aBufferThatClosesIsUnmappedByItsReceiver() throws IOException {
        try (Buffer source = allocate()) {
            sendUntilMapped(source);
        }
        while (importedMappings() > 0) {
            receiver.poll();
        }
        assertThat(receiver.statistic("shm.channels")).isOne();
    }

    @Test
    void whoeverGetsTheFileOfAExportCannotChangeIt() {
        try (Buffer source = allocate()) {
            sendUntilMapped(source);
            NativeFile file = ((HostBuffer) source).shared().file();
            assertThatThrownBy(() -> Pages.map(file, 0, SIZE)).isInstanceOf(FabricException.class);
            assertThatThrownBy(() -> file.write(new byte[8])).isInstanceOf(FabricException.class);
            send(source, 0);
        }
    }

    @Test
    void aMappedBufferThatClosesIsNeverDelivered() {
        Buffer source = allocate();
        sendUntilMapped(source);
        assertThat(sender.endpoint.send(peer, source, 0, SIZE, "send")).isTrue();
        source.close();
        assertThat(receiver.endpoint.receive(receiver.direct(new byte[SIZE]), 0, SIZE, "receive"))
                .isTrue();
        assertThat(receiver.await("receive", sender).error()).isEqualTo(ErrorCode.CANCELED);
    }

    @Test
    void buffersBeyondTheSlotsStillWork() throws IOException {
        List<Buffer> buffers =
                Stream.generate(this::allocate).limit(SharedPages.SLOTS + 1).toList();
        try {
            for (int i = 0; i < 4; i++) {
                send(buffers.get(SharedPages.SLOTS), 0);
            }
            assertThat(importedMappings()).isZero();
        } finally {
            buffers.forEach(Buffer::close);
        }
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, 1, SIZE, Long.MIN_VALUE})
    void anOfferOutsideTheExportCutsItsSenderOff(long offset) throws IOException {
        try (Rogue rogue = new Rogue(directory);
                NativeFile file = NativeFile.sealedMemory("fabric-buffer", SIZE, 1)) {
            rogue.greet(receiver, hello -> hello);
            Export export = new Export(Export.number(0, 0), 4096);
            rogue.segment.setExport(0, export.number());
            rogue.sockets.send(rogue.socket, export.toBytes(), file);
            while (importedMappings() == 0) {
                receiver.poll();
            }
            RingWriter ring = new RingWriter(rogue.segment, Segment.REQUESTS);
            int at = ring.claim(Frame.LONG);
            rogue.segment.memory().putLong(at + Frame.LENGTH, SIZE).putInt(at + Frame.EXPORT, export.number());
            rogue.segment.memory().putLong(at + Frame.SENDER_ADDRESS, export.address() + offset);
            ring.publish(Frame.MESSAGE_OFFER, 0, Frame.LONG);
            rogue.ring();
            Buffer target = receiver.direct(new byte[SIZE]);
            assertThat(receiver.endpoint.receive(null, target, 0, SIZE, ReceiveFlags.NONE, "receive"))
                    .isTrue();
            assertThat(receiver.await("receive").message()).contains("outside the buffer that it exported");
            assertThat(importedMappings()).isZero();
        }
    }

    private Buffer allocate() {
        return sender.domain.buffers().allocate(SIZE);
    }

    private void sendUntilMapped(Buffer source) {
        long before = receiver.statistic("shm.received.mapped");
        while (receiver.statistic("shm.received.mapped") == before) {
            send(source, 0);
        }
    }

    private void send(Buffer source, int offset) {
        byte[] bytes = Arrays.copyOf(Station.randomBytes(SIZE + ++seed), SIZE - offset);
        source.put(offset, bytes);
        Buffer target = receiver.direct(new byte[bytes.length]);
        assertThat(receiver.endpoint.receive(target, 0, bytes.length, "receive"))
                .isTrue();
        assertThat(sender.endpoint.send(peer, source, offset, bytes.length, "send"))
                .isTrue();
        assertThat(receiver.await("receive", sender).error()).isNull();
        assertThat(sender.await("send", receiver).error()).isNull();
        assertThat(Arrays.mismatch(Station.contentOf(target), bytes)).isEqualTo(-1);
    }

    private static long importedMappings() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
                .filter(line -> line.contains(" r--s ") && line.contains("fabric-buffer"))
                .count();
    }
}
