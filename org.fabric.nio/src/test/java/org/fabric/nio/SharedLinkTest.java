package org.fabric.nio;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Random;
import org.fabric.api.Buffers;
import org.fabric.api.EndpointStack;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.SharedMemory;
import org.fabric.nio.link.Link;
import org.fabric.nio.shm.SharedCarrier;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What the memory of a link on one host withstands. */
class SharedLinkTest {
    private static Buffers buffers;

    @BeforeAll
    static void open() {
        try (EndpointStack stack = FabricRegistry.load()
                .openRdmEndpoint(Hints.builder().provider("shm").build(), 1)) {
            buffers = stack.domain().buffers();
        }
    }

    static SharedCarrier carrier() {
        FabricRegistry registry = FabricRegistry.load();
        return new SharedCarrier(
                registry, registry.select(Hints.builder().provider("shm").build()));
    }

    @Test
    void memoryIsInNoDirectoryAndCannotBeTruncated() throws IOException {
        Link server = carrier().create("", new Unowned());
        Link client = carrier().join(server.invitation(), new Unowned());
        server.write(Sockets.bytes(0, 100_000));
        server.flush();

        Path descriptor = Path.of("/proc/self/fd", server.invitation().split("/", 3)[1]);
        assertThat(Files.readSymbolicLink(descriptor)).asString().startsWith("/memfd:");
        try (FileChannel file = FileChannel.open(descriptor, StandardOpenOption.WRITE)) {
            assertThatThrownBy(() -> file.truncate(0)).isInstanceOf(IOException.class);
        }

        ByteBuffer received = ByteBuffer.allocate(100_000);
        client.read(received);
        assertThat(received.flip()).isEqualTo(Sockets.bytes(0, 100_000));
        client.close(Link.CLOSED, () -> {});
        server.close(Link.CLOSED, () -> {});
    }

    @Test
    void invitationEndsWithTheMarker() {
        Link server = carrier().create("", new Unowned());
        Link client = carrier().join(server.invitation(), new Unowned());
        client.announceMarker(7);
        assertThat(server.markerOffset()).isEqualTo(7);
        assertThatThrownBy(() -> buffers.attach(server.invitation())).hasMessageContaining("withdrawn");
        client.close(Link.CLOSED, () -> {});
        server.close(Link.CLOSED, () -> {});
    }

    @Test
    void refusesMemoryOfAnotherSize() {
        try (SharedMemory memory = buffers.allocateShared(4096)) {
            assertThatThrownBy(() -> carrier().join(memory.name(), new Unowned()))
                    .hasMessageContaining("has 4096 bytes");
        }
    }

    @Test
    void linkThrowsNothingButAResetWhateverItsWordsHold() {
        Random random = new Random(1);
        SharedCarrier carrier = carrier();
        int resets = 0;
        for (int i = 0; i < 200; i++) {
            Link link = carrier.create("", new Unowned());
            try (SharedMemory peer = buffers.attach(link.invitation())) {
                for (int word = 0; word < 2048; word += Long.BYTES) {
                    peer.bytes().putLong(word, random.nextLong() >> random.nextInt(64));
                }
                link.read(ByteBuffer.allocate(200_000));
                link.write(ByteBuffer.allocate(200_000));
                link.trim();
            } catch (IOException e) {
                assertThat(e).hasMessageContaining("corrupted");
                resets++;
            } finally {
                link.close(Link.CLOSED, () -> {});
            }
        }
        assertThat(resets).isPositive();
    }
}
