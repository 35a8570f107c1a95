package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A long message has lost its receive while its sender was paused, and the server has no room to keep it. */
class HeldBackIT {
    /** More than the sockets hold. */
    private static final int LENGTH = 48 << 20;

    @RegisterExtension
    final Tcp tcp = new Tcp();

    private Station server;
    private Station client;
    private Operation held;

    /** One message can always be kept whole, so it takes two paused clients. The second then resumes. */
    @BeforeEach
    void holdBack() throws InterruptedException {
        server = tcp.open("FI_UNEXPECTED_LIMIT", "1m", "FI_LINGER_MS", 0);
        Station healthy = tcp.open();
        for (int tag = 1; tag <= 2; tag++) {
            client = tcp.open("FI_LINGER_MS", 0);
            held = announce(tag);
            Operation receive =
                    server.receive(null, tag, server.domain.buffers().allocate(LENGTH));
            Tcp.finish(List.of(server, healthy), healthy.send(Tcp.peerOf(healthy, server), tag, 8), receive);
            receive.delivers(tag, 8);
        }
        server.runUntil("a stall", () -> client.poll() >= 0 && Tcp.statistic(server, "tcp.stalls") > 0);
        for (int i = 0; i < 10; i++) {
            client.runFor(Duration.ofMillis(5));
            server.runFor(Duration.ofMillis(5));
        }
        assertThat(held.hasEnded()).isFalse();
    }

    @Test
    void itGoesOnWhenAReceiveWantsIt() throws Exception {
        Buffer target = server.domain.buffers().allocate(LENGTH);
        Operation receive = server.receive(null, 2, target);
        Tcp.finish(List.of(server, client), receive, held);

        held.succeeds();
        receive.succeeds();
        assertThat(List.of(target.getLong(0), target.getLong(LENGTH - 8))).containsOnly(2L);
    }

    @Test
    void itDoesNotKeepAnAcknowledgementFromTheServer() throws Exception {
        Operation send = server.send(Tcp.peerOf(server, client), 3, 8);
        Tcp.finish(List.of(server, client), send);
        send.succeeds();
    }

    @Test
    void itGoesWithItsSender() throws Exception {
        client.close();
        server.runUntil("the withdrawal", () -> Tcp.statistic(server, "unexpected.messages") == 1);
    }

    private Operation announce(long tag) throws InterruptedException {
        Buffer source = client.domain.buffers().allocate(LENGTH);
        source.putLong(0, tag);
        source.putLong(LENGTH - 8, tag);
        Peer peer = Tcp.peerOf(client, server);
        Operation send = client.start(context -> client.endpoint.sendTagged(peer, tag, source, 0, LENGTH, context));
        server.runUntil(
                "the announcement", () -> client.poll() >= 0 && Tcp.statistic(server, "unexpected.messages") == tag);
        return send;
    }
}
