package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.MemoryRegion;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Messages;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The corners of libfabric's protocol that its tools do not reach, against a mock that speaks only that. */
class PlainDialectIT {
    private static final int LONG = 300_000;
    private static final int HUGE = 48 << 20;

    @RegisterExtension
    final Tcp tcp = new Tcp();

    @Test
    void acceptanceHasNoTraceOfTheExtension() throws Exception {
        Mock mock = tcp.call(tcp.openPublic());
        mock.write(Wire.handshake(Wire.REQUEST, false, 0, Wire.connectData(1, mock.port, 5)));
        byte[] answer = mock.read(Wire.HANDSHAKE + 8);
        byte[] connectData =
                Wire.connectData(0x81, mock.port, ByteBuffer.wrap(answer).getInt(Wire.HANDSHAKE + 4));
        assertThat(answer).isEqualTo(Wire.handshake(Wire.ACCEPTANCE, false, 0, connectData));
    }

    /** libfabric rejects a caller with the process id of a connection that it still holds, and takes 0 for unknown. */
    @Test
    void eachConnectionGivesAnotherProcessId() throws Exception {
        Station station = tcp.openPublic();
        List<Integer> ids = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            Mock mock = tcp.call(station);
            mock.write(Wire.handshake(Wire.REQUEST, false, 0, Wire.connectData(1, mock.port, 5)));
            ids.add(ByteBuffer.wrap(mock.read(Wire.HANDSHAKE + 8)).getInt(Wire.HANDSHAKE + 4));
        }
        assertThat(ids).doesNotHaveDuplicates().doesNotContain(0);
    }

    @Test
    void peerOfVersionZeroGetsNoRendezvous() throws Exception {
        Station station = tcp.openPublic();
        Mock mock = tcp.call(station);
        mock.write(Wire.handshake(Wire.REQUEST, false, 0, Wire.connectData(0, mock.port, 5)));
        assertThat(mock.read(Wire.HANDSHAKE + 8)[Wire.HANDSHAKE]).isZero();

        Operation send = station.send(mock.peer(), 1, LONG);
        mock.expect(Wire.header(Wire.TAGGED, Wire.NEEDS_ACK, 0, LONG, 1), Tcp.message(station, 1, LONG));
        assertThat(send.hasEnded()).isFalse();
        mock.write(Wire.acknowledgement());
        send.succeeds();
    }

    @Test
    void framesMayComeAByteAtATime() throws Exception {
        Station station = tcp.openPublic();
        Mock mock = tcp.call(station);
        Operation receive = station.receive(null, 3, 100);
        for (byte next : Wire.handshake(Wire.REQUEST, false, 0, Wire.connectData(1, mock.port, 5))) {
            mock.write(new byte[] {next});
            station.runFor(Duration.ofNanos(100_000));
        }
        mock.read(Wire.HANDSHAKE + 8);
        for (byte next : Wire.tagged(3, Tcp.message(station, 3, 100))) {
            assertThat(receive.hasEnded()).isFalse();
            mock.write(new byte[] {next});
            station.runFor(Duration.ofNanos(100_000));
        }
        receive.delivers(3, 100);
    }

    @Test
    void onlyMessagesBeyondLibfabricsRendezvousIdsWait() throws Exception {
        Station station = tcp.open("FI_LINGER_MS", 0);
        Mock mock = tcp.join(station, false);
        for (int number = 1; number <= 255; number++) {
            station.send(mock.peer(), number, LONG);
        }
        for (int id = 1; id <= 254; id++) {
            mock.expect(Wire.header(Wire.TAGGED_RTS, Wire.NEEDS_ACK, id, 0, id, LONG));
        }
        mock.write(Wire.header(Wire.CTS, 0, 9, 0));
        mock.expect(Wire.header(Wire.DATA, Wire.NEEDS_ACK, 9, LONG), Tcp.message(station, 9, LONG));
        mock.expect(Wire.header(Wire.TAGGED_RTS, Wire.NEEDS_ACK, 9, 0, 255, LONG));
    }

    @Test
    void longMessagesThatComeUnaskedHoldUpNothingAndOutlastTheirSender() throws Exception {
        Station station = tcp.open();
        Mock mock = tcp.join(station, false);
        Peer peer = mock.peer();
        for (int number = 1; number <= 3; number++) {
            mock.write(Wire.tagged(number, Tcp.message(station, number, LONG)));
        }
        mock.close();

        station.receive(peer, 3, LONG).delivers(3, LONG);
        station.receive(peer, 4, LONG).findsThePeerGone();
        station.receive(peer, 2, 70_000).fails(ErrorCode.TRUNCATED, "230000 bytes were lost");
        station.receive(peer, 1, LONG).delivers(1, LONG);
        assertThat(Tcp.statistic(station, "tcp.spooled.bytes")).isZero();
    }

    @Test
    void whatTheSpoolHasNoRoomForStaysInTheSocketUntilItsReceiveComes() throws Exception {
        Station station = tcp.open("FI_UNEXPECTED_LIMIT", "1100k");
        Mock mock = tcp.join(station, false);
        mock.write(Wire.tagged(2, Tcp.message(station, 2, LONG)));
        ByteBuffer frame = ByteBuffer.wrap(Wire.tagged(1, Tcp.message(station, 1, Messages.LARGEST)));
        station.runUntil("a stall", () -> {
            mock.offer(frame);
            return Tcp.statistic(station, "tcp.stalls") > 0;
        });
        assertThat(Tcp.statistic(station, "tcp.spooled.bytes")).isEqualTo(17 << 16);

        Operation receive = station.receive(null, 1, station.domain.buffers().allocate(Messages.LARGEST));
        station.runUntil("the rest", () -> mock.offer(frame));
        receive.delivers(1, Messages.LARGEST);
    }

    @Test
    void floodThatOutlastsItsSenderStaysWithinTheLimitAndIsAllReceived() throws Exception {
        int count = 1000;
        Station station = tcp.open("FI_UNEXPECTED_LIMIT", "64k");
        Mock mock = tcp.join(station, false);
        Peer peer = mock.peer();
        Operation send = station.send(peer, 0, 8);
        for (int number = 0; number < count; number++) {
            mock.write(Wire.tagged(number, Tcp.message(station, number, 8)));
        }
        mock.finish();

        send.findsThePeerGone();
        station.send(peer, 0, 8).findsThePeerGone();
        for (int number = 0; number < count; number++) {
            assertThat(Tcp.statistic(station, "unexpected.bytes")).isLessThanOrEqualTo(64 << 10);
            station.receive(peer, Station.ANY, 8).delivers(number, 8);
        }
        station.receive(peer, Station.ANY, 8).findsThePeerGone();
    }

    @Test
    void accessMayHaveSeveralRanges() throws Exception {
        Station station = tcp.open();
        Mock mock = tcp.join(station, false);
        Buffer memory = station.domain.buffers().allocate(2 * LONG);
        long key = expose(station, memory).remote().key();
        byte[] bytes = Tcp.message(station, 1, LONG + 10);

        mock.write(
                Wire.header(
                        Wire.WRITE,
                        Wire.NEEDS_ACK | Wire.HAS_DATA,
                        3 << 8,
                        bytes.length,
                        77,
                        100,
                        LONG,
                        key,
                        50,
                        0,
                        key,
                        5,
                        10,
                        key),
                bytes);
        mock.expect(Wire.acknowledgement());
        station.runUntil("the completion", () -> !station.strays.isEmpty());
        assertThat(station.strays).singleElement().matches(write -> write.data == 77);

        mock.write(Wire.header(Wire.READ, 0, 2 << 8, 0, 100, LONG, key, 5, 10, key));
        mock.expect(Wire.header(Wire.RESPONSE, 0, 0, bytes.length), bytes);
    }

    @Test
    void accessMayHaveNoRange() throws Exception {
        Station station = tcp.open();
        Mock mock = tcp.join(station, false);
        mock.write(Wire.header(Wire.WRITE, Wire.NEEDS_ACK | Wire.HAS_DATA, 0, 0, 77), Wire.header(Wire.READ, 0, 0, 0));
        mock.expect(Wire.acknowledgement());
        mock.expect(Wire.header(Wire.RESPONSE, 0, 0, 0));
        assertThat(station.strays).singleElement().matches(write -> write.data == 77 && write.length == 0);
    }

    @Test
    void injectsThatACloseCutsOffAreReported() throws Exception {
        Station station = tcp.open("FI_LINGER_MS", 0);
        Peer peer = tcp.join(station, false).peer();
        long calls;
        do {
            calls = Tcp.statistic(station, "tcp.send.calls");
            assertThat(station.endpoint.inject(peer, station.text, 0, 4096)).isTrue();
        } while (Tcp.statistic(station, "tcp.send.calls") > calls);
        station.endpoint.close();
        station.poll();
        assertThat(station.strays)
                .as("for the one in the outbox, and the one that had begun")
                .hasSize(2);
    }

    @Test
    void refusedAccessChangesNoByteAndEndsTheConnection() throws Exception {
        Station station = tcp.open();
        Mock mock = tcp.join(station, false);
        Buffer memory = station.domain.buffers().allocate(16);
        long key = expose(station, memory).remote().key();
        Operation receive = station.receive(mock.peer(), 0, 8);

        mock.write(Wire.header(Wire.WRITE, 0, 2 << 8, 16, 0, 8, key, 8, 8, key + 1), Tcp.message(station, 1, 16));
        receive.fails(ErrorCode.PROTOCOL_ERROR, "UNKNOWN_KEY");
        assertThat(memory.getLong(0)).isZero();
        mock.awaitHangUp();
    }

    @Test
    void regionThatClosesUnderALongReadEndsTheConnection() throws Exception {
        Station station = tcp.open();
        Mock mock = tcp.join(station, false);
        MemoryRegion region = expose(station, station.domain.buffers().allocate(HUGE));
        Operation receive = station.receive(mock.peer(), 0, 8);
        mock.write(Wire.header(Wire.READ, 0, 1 << 8, 0, 0, HUGE, region.remote().key()));
        mock.expect(Wire.header(Wire.RESPONSE, 0, 0, HUGE));

        region.close();
        receive.fails(ErrorCode.CONNECTION_ABORTED, "the region was closed");
    }

    @Test
    void receiverThatReadsLateIsNotTakenForDead() throws Exception {
        Station station = tcp.open("FI_TCP_PEER_TIMEOUT_MS", 2000);
        Mock mock = tcp.join(station, false);
        Peer peer = mock.peer();
        Buffer source = station.domain.buffers().allocate(HUGE);
        Operation send = station.start(context -> station.endpoint.send(peer, source, 0, HUGE, context));

        station.runFor(Duration.ofMillis(3500));
        mock.expect(Wire.header(Wire.MESSAGE, Wire.NEEDS_ACK, 0, HUGE), new byte[HUGE]);
        mock.write(Wire.acknowledgement());
        send.succeeds();
    }

    private static MemoryRegion expose(Station station, Buffer memory) {
        return station.domain.register(memory, Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE));
    }
}
