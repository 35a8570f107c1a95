package org.fabric.nio;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.FabricRegistry;
import org.fabric.nio.link.Link;
import org.fabric.nio.loop.EventLoop;
import org.fabric.nio.rdm.MessageCarrier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The links of efa and verbs, here on two shm endpoints: flow control, closing and failure. */
class MessageLinkTest {
    private final EventLoop loop = new EventLoop(Sockets.JDK);
    private final MessageCarrier servers = new MessageCarrier(FabricRegistry.load(), "shm", loop);
    private final MessageCarrier clients = new MessageCarrier(FabricRegistry.load(), "shm", loop);

    private record Ends(Link client, Link server) {}

    @AfterEach
    void close() {
        clients.close();
        servers.close();
        loop.close();
    }

    @Test
    void stalledReaderHoldsOneWindowAndHoldsUpNoOther() throws Exception {
        Ends stalled = open();
        Ends other = open();
        assertThat(stalled.client().write(Sockets.bytes(0, 3 << 20))).isEqualTo(1 << 20);
        stalled.client().flush();
        assertThat(stalled.client().isWritable()).isFalse();

        ByteBuffer source = Sockets.bytes(0, 5 << 20);
        ByteBuffer target = ByteBuffer.allocate(5 << 20);
        while (target.hasRemaining()) {
            other.client().write(source);
            other.client().flush();
            other.server().read(target);
            Thread.yield();
        }
        assertThat(target.flip().mismatch(source.flip())).isEqualTo(-1);
        Sockets.await(() -> stalled.server().available() == 1 << 20, "the window");
        stalled.server().read(target.clear());
        Sockets.await(stalled.client()::isWritable, "credit");
    }

    @Test
    void closeEndsOnlyWhenThePeerHasEveryByte() throws Exception {
        Ends ends = open();
        CompletableFuture<Long> arrived = new CompletableFuture<>();
        ends.client().write(Sockets.bytes(0, 1 << 20));
        ends.client()
                .close(
                        Link.CLOSED | Link.FINISHED,
                        () -> arrived.complete(ends.server().available()));
        assertThat(arrived.get()).isEqualTo(1 << 20);
        assertThat(ends.server().peerState()).isEqualTo(Link.CLOSED | Link.FINISHED);
    }

    @Test
    void exitEndsTheStreamEvenIfTheReadersCreditCannotBeSent() throws Exception {
        Ends ends = open();
        ends.client().write(Sockets.bytes(0, 900_000));
        clients.close();
        Sockets.await(
                () -> ends.client().peerState() == (Link.CLOSED | Link.RESET), "the closed endpoint's link to fail");
        assertThat(ends.server().read(ByteBuffer.allocate(1 << 20))).isEqualTo(900_000);
        // The first sends to an endpoint that has just closed may succeed.
        while (ends.server().peerState() == 0) {
            ends.server().write(ByteBuffer.allocate(1));
            ends.server().flush();
            Thread.sleep(5);
        }
        assertThat(ends.server().peerState()).isEqualTo(Link.CLOSED | Link.FINISHED);
    }

    @Test
    void markerThatWasRefusedGetsNoConsent() {
        Link server = servers.create(clients.address(), new Unowned());
        Link client = clients.join(server.invitation(), new Unowned());
        assertThat(server.refuseMarker()).isTrue();
        Sockets.await(() -> client.announceMarker(5) == Link.Consent.PENDING, "the announcement");
        server.close(Link.CLOSED, () -> {});
        Sockets.await(() -> client.announceMarker(5) == Link.Consent.REFUSED, "the refusal");
    }

    private Ends open() {
        Link server = servers.create(clients.address(), new Unowned());
        Link client = clients.join(server.invitation(), new Unowned());
        Sockets.await(() -> client.announceMarker(7) == Link.Consent.GIVEN, "consent");
        assertThat(server.markerOffset()).isEqualTo(7);
        server.moveAt(0);
        client.moveAt(7);
        return new Ends(client, server);
    }
}
