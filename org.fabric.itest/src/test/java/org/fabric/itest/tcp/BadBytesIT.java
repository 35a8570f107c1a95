package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.Address;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.Datatype;
import org.fabric.api.Domain;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.EventQueue;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.faults.Station;
import org.fabric.itest.faults.Task;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Bytes that break the protocol cost their own connection and nothing else. */
class BadBytesIT {
    private static final int ROUNDS = Soak.count(600, 20_000);
    private static final int GUARD = 64;
    private static final int EXPOSED = 4096;

    @RegisterExtension
    final Tcp tcp = new Tcp();

    private Station station;
    private Station bystander;

    /** The bystander shares the station's domain, and so its buffers. */
    @BeforeEach
    void open() throws InterruptedException {
        station = tcp.open("FI_LINGER_MS", 0);
        bystander = station.sibling();
        exchange();
    }

    @AfterEach
    void othersAreUnaffected() throws InterruptedException {
        exchange();
    }

    @Test
    void httpRequestIsDropped() throws Exception {
        for (String text : List.of("G", "GET / HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\n\r\n")) {
            Mock mock = tcp.call(station);
            mock.write(text.getBytes(StandardCharsets.US_ASCII));
            mock.awaitHangUp();
        }
        assertThat(Tcp.statistic(station, "tcp.strangers.dropped")).isEqualTo(2);
    }

    @Test
    void silenceEndsAtTheDeadlineEvenWhileTheEndpointSleeps() throws Exception {
        Station impatient = tcp.open("FI_CONNECT_TIMEOUT_MS", 100);
        Task<Void> sleeper = Task.run(
                "sleeper",
                () -> assertThatThrownBy(() -> impatient.await(Duration.ofDays(1)))
                        .isInstanceOf(ClosedException.class));
        for (byte[] start : List.of(new byte[0], new byte[] {3, 0, 0})) {
            try (SocketChannel silent = SocketChannel.open(Mock.loopback(Tcp.port(impatient.endpoint.address())))) {
                silent.write(ByteBuffer.wrap(start));
                assertThat(silent.read(ByteBuffer.allocate(1))).isNegative();
            }
        }
        assertThat(Tcp.statistic(impatient, "tcp.strangers.dropped")).isEqualTo(2);
        impatient.close();
        sleeper.join();
    }

    @Test
    void crowdOfSilentConnectionsIsBoundedAndKeepsNobodyOut() throws Exception {
        Mock oldest = tcp.call(station);
        for (int i = 1; i < 1100; i++) {
            tcp.call(station);
            station.poll();
        }
        oldest.awaitHangUp();
        Tcp.awaitStatistic(station, "tcp.strangers.dropped", 1100 - 1024);
        assertThat(Tcp.statistic(station, "tcp.strangers.waiting")).isEqualTo(1024);

        Station newcomer = station.sibling();
        newcomer.send(Tcp.peerOf(newcomer, station), 5, 8).succeeds();
        station.receive(null, 5, 8).delivers(5, 8);
    }

    @Test
    void impossibleLengthEndsTheConnection() throws Exception {
        for (long claim : List.of(Long.MAX_VALUE, Long.MIN_VALUE, -1L, -24L, 1L << 48)) {
            assertViolation(false, "size of", Wire.header(Wire.TAGGED, 0, 0, claim, 1));
            assertViolation(false, "length of", Wire.header(Wire.TAGGED_RTS, 0, 1, 0, 1, claim));
        }
    }

    @ParameterizedTest
    @CsvSource({"70368744177664, 0", "1000000, 131072"})
    void lengthThatIsNeverMetCostsAtMostTheBytesThatComeAndOnlyWhileItsSenderLives(long claim, long held)
            throws Exception {
        Mock mock = tcp.join(station, false);
        Operation directed = station.receive(mock.peer(), 1, 8);
        mock.write(Wire.header(Wire.TAGGED, 0, 0, claim, 99), new byte[70_000]);
        Tcp.awaitStatistic(station, "unexpected.messages", 1);
        Tcp.awaitStatistic(station, "tcp.spooled.bytes", held);
        exchange();

        mock.close();
        directed.findsThePeerGone();
        assertNothingIsLeft();
    }

    @Test
    void frameOutOfTurnNamesItsFault() throws Exception {
        byte[] rts = Wire.header(Wire.TAGGED_RTS, 0, 1, 0, 1, 100_000);
        assertViolation(false, "acknowledgements", Wire.acknowledgement());
        assertViolation(false, "op 65", Wire.header(Wire.ATOMIC, 0, 0, 0, 0, 8, 0, 0));
        assertViolation(false, "no read", Wire.header(Wire.RESPONSE, 0, 0, 8));
        assertViolation(false, "not in use", Wire.header(Wire.CTS, 0, 1, 0));
        assertViolation(false, "not free", Wire.concat(rts, rts));
        assertViolation(false, "not asked for", Wire.concat(rts, Wire.header(Wire.DATA, 0, 1, 100_000)));
        assertViolation(false, "5 ranges", Wire.header(Wire.READ, 0, 5 << 8, 0, new long[15]));
        assertViolation(false, "ranges of 8", Wire.header(Wire.WRITE, 0, 1 << 8, 9, 0, 8, 0));
        assertViolation(true, "credit", Wire.header(Wire.ACK, 0, 0, 0, 1L << 32));
        assertViolation(true, "not due", Wire.header(Wire.CHUNK_END, 0, 0, 0));
        assertViolation(true, "a NAK of nothing", Wire.header(Wire.NAK, 0, 2, 0));
        assertViolation(true, "atomic", Wire.header(Wire.ATOMIC, 0, 0, 0, 0, 8, 0, 99));
    }

    @Test
    void senderThatIgnoresItsCreditIsCutOff() throws Exception {
        Station strict = tcp.open("FI_UNEXPECTED_LIMIT", 0);
        Mock mock = tcp.join(strict, true);
        Operation receive = strict.receive(mock.peer(), 1, 8);
        mock.write(Collections.nCopies(2000, Wire.tagged(0, new byte[0])).toArray(byte[][]::new));
        receive.fails(ErrorCode.PROTOCOL_ERROR, "credit");
        assertThat(Tcp.statistic(strict, "unexpected.messages")).isEqualTo(1025);
    }

    @Test
    void peerThatNeverReadsItsResponsesIsNoLongerHeard() throws Exception {
        Mock mock = tcp.join(station, false);
        long key = expose(station.domain.buffers().allocate(1 << 20).span());
        byte[] read = Wire.header(Wire.READ, 0, 1 << 8, 0, 0, 1 << 20, key);
        ByteBuffer reads =
                ByteBuffer.wrap(Wire.concat(Collections.nCopies(6000, read).toArray(byte[][]::new)));
        station.runUntil("a stall", () -> {
            mock.offer(reads);
            return Tcp.statistic(station, "tcp.stalls") > 0;
        });
        exchange();
        mock.close();
        Tcp.awaitStatistic(station, "tcp.connections", 1);
    }

    @Test
    void peerThatNeverReadsWhatItsAtomicsFetchIsNoLongerHeard() throws Exception {
        Mock mock = tcp.join(station, true);
        long key = expose(station.domain.buffers().allocate(EXPOSED).span());
        long sumOfLongs = AtomicOp.SUM.code() | (long) Datatype.UINT64.code() << 32;
        byte[] fetch = Wire.concat(
                Wire.header(Wire.ATOMIC, Wire.FETCHES, 0, EXPOSED, 0, EXPOSED, key, sumOfLongs), new byte[EXPOSED]);
        ByteBuffer fetches =
                ByteBuffer.wrap(Wire.concat(Collections.nCopies(4000, fetch).toArray(byte[][]::new)));
        station.runUntil("a stall", () -> {
            mock.offer(fetches);
            return Tcp.statistic(station, "tcp.stalls") > 0;
        });
    }

    @Test
    void fuzzedRequests() throws Exception {
        Random random = Soak.random();
        for (int round = 0; round < ROUNDS; round++) {
            try (Mock mock = tcp.call(station)) {
                byte[] connectData = Wire.connectData(1, mock.port, round);
                mock.write(mutate(Wire.handshake(Wire.REQUEST, random.nextBoolean(), round, connectData), random));
                mock.finish();
                mock.awaitHangUp();
            }
        }
        assertNothingIsLeft();
    }

    /** What still passes for a request is refused, as an application would refuse a stranger. */
    @Test
    void fuzzedRequestsToAPassiveEndpoint() throws Exception {
        Info info = Tcp.entryAt("127.0.0.1", EndpointType.MSG);
        Domain domain = tcp.keep(Entries.REGISTRY.openFabric(info)).openDomain(info);
        EventQueue events = domain.openEventQueue();
        Address address = domain.listen(info, events).address();
        Random random = Soak.random();
        for (int round = 0; round < ROUNDS; round++) {
            try (Mock mock = new Mock(station, SocketChannel.open(Mock.loopback(Tcp.port(address))))) {
                mock.write(mutate(Wire.handshake(Wire.REQUEST, random.nextBoolean(), round, new byte[20]), random));
                mock.finish();
                station.runUntil("the hang-up of round " + round + " of seed " + Soak.SEED, () -> {
                    events.poll().ifPresent(event -> event.request().reject(new byte[0]));
                    return mock.hasHungUp();
                });
            }
        }
        byte[] honest = "honest".getBytes(StandardCharsets.US_ASCII);
        domain.connect(info, address, honest, domain.openEventQueue(), domain.openCompletionQueue(1));
        station.runUntil(
                "the honest request",
                () -> events.poll()
                        .filter(event -> Arrays.equals(event.data(), honest))
                        .isPresent());
    }

    @Test
    void fuzzedAnswers() throws Exception {
        Random random = Soak.random();
        for (int round = 0; round < ROUNDS / 4; round++) {
            Operation send;
            try (Door door = new Door(station, "127.0.0.1")) {
                send = station.send(door.peer, 1, 8);
                try (Mock mock = door.answer()) {
                    byte[] connectData = Wire.connectData(0x81, door.port, round);
                    mock.write(mutate(Wire.handshake(Wire.ACCEPTANCE, random.nextBoolean(), 1, connectData), random));
                }
            }
            station.sleepUntil("the end of the send", send::hasEnded);
            assertThat(send.message)
                    .as("round %d of seed %d", round, Soak.SEED)
                    .containsPattern("peer gone|protocol error|connection refused");
            station.peers.remove(send.peer);
        }
        assertNothingIsLeft();
    }

    /** Each round has operations of every kind pending, and a valid conversation that is then damaged. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void fuzzedFrames(boolean extended) throws Exception {
        Random random = Soak.random();
        Buffer memory = station.domain.buffers().allocate(EXPOSED + 2 * GUARD);
        long key = expose(memory.span(GUARD, EXPOSED));
        for (int round = 0; round < ROUNDS; round++) {
            try (Mock mock = tcp.join(station, extended)) {
                Peer peer = mock.peer();
                List<Operation> pending = startEverything(peer, memory);
                List<byte[]> frames = conversation(extended, key);
                Collections.rotate(frames, random.nextInt(4) == 0 ? random.nextInt(frames.size()) : 0);
                int victim = random.nextInt(frames.size());
                frames.set(victim, mutate(frames.get(victim), random));
                mock.write(frames.toArray(byte[][]::new));
                mock.finish();
                station.sleepUntil(
                        "the operations of round " + round + " of seed " + Soak.SEED,
                        () -> pending.stream().allMatch(Operation::hasEnded));
                mock.awaitHangUp();
                takeLeftovers(peer);
                station.peers.remove(peer);
            }
        }
        assertThat(Tcp.statistic(station, "tcp.violations")).isBetween(ROUNDS / 10L, ROUNDS * 9L / 10);
        assertThat(memory.getLong(GUARD - 8) | memory.getLong(GUARD + EXPOSED))
                .as("guard bytes")
                .isZero();
        station.strays.removeIf(stray -> stray.kind == Completion.Kind.REMOTE_WRITE);
        assertNothingIsLeft();
    }

    private List<Operation> startEverything(Peer peer, Buffer memory) throws InterruptedException {
        RemoteRegion theirs = new RemoteRegion(0, 1, 100);
        return List.of(
                station.send(peer, 1, 100),
                station.send(peer, 2, 70_000),
                station.start(context -> station.endpoint.write(peer, station.text, 0, 100, theirs, 0, context)),
                station.start(context -> station.endpoint.read(peer, memory, GUARD, 100, theirs, 0, context)),
                station.receive(peer, 1, 100),
                station.receive(peer, 2, 50));
    }

    private static List<byte[]> conversation(boolean extended, long key) {
        byte[] payload = new byte[100];
        Arrays.fill(payload, (byte) -1);
        List<byte[]> frames = new ArrayList<>(List.of(
                Wire.acknowledgement(),
                Wire.header(Wire.CTS, 0, 1, 0),
                Wire.concat(Wire.header(Wire.RESPONSE, 0, 0, 100), payload),
                Wire.concat(Wire.header(Wire.TAGGED, Wire.NEEDS_ACK | Wire.HAS_DATA, 0, 100, 7, 1), payload),
                Wire.header(Wire.TAGGED_RTS, Wire.NEEDS_ACK, 3, 0, 2, 100),
                Wire.concat(Wire.header(Wire.DATA, 0, 3, 100), payload),
                Wire.header(Wire.READ, 0, 1 << 8, 0, EXPOSED - 100, 100, key),
                Wire.concat(Wire.header(Wire.WRITE, Wire.NEEDS_ACK, 1 << 8, 100, EXPOSED - 100, 100, key), payload),
                Wire.concat(Wire.header(Wire.WRITE, Wire.HAS_DATA, 1 << 8, 100, 7, 0, 100, key), payload)));
        if (extended) {
            frames.add(Wire.header(Wire.NAK, 0, 2, 0));
            frames.add(Wire.header(Wire.ACK, 0, 0, 0, 512L << 32));
            frames.add(Wire.header(Wire.RTS, 0, 4, 0, 0, 100_000));
            long sumOfLongs = AtomicOp.SUM.code() | (long) Datatype.UINT64.code() << 32;
            frames.add(Wire.concat(
                    Wire.header(Wire.ATOMIC, 0, 0, 8, EXPOSED - 8, 8, key, sumOfLongs),
                    new byte[] {1, 0, 0, 0, 0, 0, 0, 0}));
        }
        return frames;
    }

    /** Changes a few of the first bytes, where the fields are, or cuts the rest off. */
    private static byte[] mutate(byte[] bytes, Random random) {
        if (random.nextInt(8) == 0) {
            return Arrays.copyOf(bytes, random.nextInt(bytes.length));
        }
        for (int changes = 1 + random.nextInt(2); changes > 0; changes--) {
            int at = random.nextInt(Math.min(bytes.length, 48));
            bytes[at] = (byte)
                    switch (random.nextInt(4)) {
                        case 0 -> bytes[at] ^ 1 << random.nextInt(8);
                        case 1 -> bytes[at] + random.nextInt(3) - 1;
                        case 2 -> -random.nextInt(2);
                        default -> random.nextInt();
                    };
        }
        return bytes;
    }

    /** Receives what a peer that has gone had sent in full, of either kind. */
    private void takeLeftovers(Peer peer) throws InterruptedException {
        Buffer buffer = station.domain.buffers().wrap(new byte[8]);
        while (Tcp.statistic(station, "unexpected.messages") > 0) {
            Operation tagged = station.receive(peer, Station.ANY, buffer);
            Operation untagged =
                    station.start(context -> station.endpoint.receive(peer, buffer, 0, 8, ReceiveFlags.NONE, context));
            station.sleepUntil("leftovers", () -> tagged.hasEnded() && untagged.hasEnded());
        }
    }

    private void assertViolation(boolean extended, String text, byte[] bytes) throws Exception {
        Mock mock = tcp.join(station, extended);
        Operation receive = station.receive(mock.peer(), 12_345, 8);
        mock.write(bytes);
        receive.fails(ErrorCode.PROTOCOL_ERROR, text);
        mock.awaitHangUp();
    }

    private void assertNothingIsLeft() {
        station.assertSettled();
        assertThat(station.endpoint.statistics())
                .containsEntry("tcp.connections", 1L)
                .containsEntry("tcp.strangers.waiting", 0L)
                .containsEntry("tcp.spooled.bytes", 0L)
                .containsEntry("unexpected.messages", 0L);
    }

    private long expose(Span memory) {
        return station.domain
                .register(memory, Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote()
                .key();
    }

    private void exchange() throws InterruptedException {
        Operation receive = station.receive(Tcp.peerOf(station, bystander), 7, 100_000);
        bystander.send(Tcp.peerOf(bystander, station), 7, 100_000).succeeds();
        receive.delivers(7, 100_000);
    }
}
