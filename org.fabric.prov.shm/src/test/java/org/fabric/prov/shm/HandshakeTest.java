package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.prov.shm.connect.LockFile;
import org.fabric.prov.shm.connect.Refusal;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.libc.NativeFile;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each bad first contact costs that connection alone. */
class HandshakeTest {
    @TempDir
    Path directory;

    private Station victim;
    private Rogue rogue;

    @BeforeEach
    void open() {
        victim = Station.on(directory);
        rogue = new Rogue(directory);
    }

    @AfterEach
    void anHonestPeerIsStillServed() {
        try (Station honest = Station.on(directory)) {
            honest.sendTo(victim, 100);
        } finally {
            rogue.close();
            victim.close();
        }
    }

    @Test
    void aReceiverOfAnotherLayoutVersionFailsTheSendWithBothVersions() throws IOException {
        Files.write(rogue.claim.lockFile, new LockFile(99, 5).toBytes());
        assertThat(victim.endpoint.send(victim.peers.insert(rogue.address), victim.direct(new byte[1]), 0, 1, "send"))
                .isTrue();
        Station.Ended send = victim.await("send");
        assertThat(send.error()).isEqualTo(ErrorCode.PROTOCOL_ERROR);
        assertThat(send.message()).contains("version 99", Segment.VERSION + " is needed");
    }

    @Test
    void aSenderOfAnotherLayoutVersionIsToldBothVersions() {
        rogue.greet(victim, hello -> {
            hello[4] = 99;
            return hello;
        });
        assertThat(rogue.awaitHangUp(victim)).contains("version 99", Segment.VERSION + " is needed");
    }

    @Test
    void aHelloForAnEarlierOwnerOfTheNameIsRefused() {
        rogue.greet(victim, hello -> {
            hello[LockFile.SIZE]++;
            return hello;
        });
        assertThat(rogue.awaitHangUp(victim)).contains("peer gone");
    }

    @Test
    void aHelloWithoutMemoryIsRefused() {
        rogue.dial(victim);
        rogue.sockets.send(rogue.socket, rogue.hello(victim));
        assertThat(rogue.awaitHangUp(victim)).contains("without shared memory");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void memoryThatCouldFaultIsRefused(boolean sealed) throws IOException {
        rogue.dial(victim);
        try (NativeFile file = sealed
                ? NativeFile.sealedMemory("short", 4096, 4096)
                : NativeFile.open(Files.write(directory.resolve("shrinkable"), new byte[Segment.SIZE]))) {
            rogue.sockets.send(rogue.socket, rogue.hello(victim), file);
        }
        assertThat(rogue.awaitHangUp(victim)).contains("not a sealed file");
    }

    @Test
    void aSilentConnectionIsHeardWhenItSpeaks() {
        rogue.dial(victim);
        victim.peers.insert(rogue.address);
        try (NativeFile file = Segment.createFile()) {
            rogue.sockets.send(rogue.socket, rogue.hello(victim), file);
        }
        victim.pollUntil(() -> victim.statistic("shm.channels") == 1);
    }

    @Test
    void injectsThatAPeerNeverReadAreReportedOnce() {
        try (Station reader = Station.on(directory);
                Station deaf = Station.on(directory)) {
            for (Station peer : List.of(reader, deaf, reader, deaf)) {
                assertThat(victim.endpoint.inject(victim.insert(peer), victim.direct(new byte[1]), 0, 1))
                        .isTrue();
            }
            reader.pollUntil(() -> reader.statistic("unexpected.messages") == 2);
            Peer expected = victim.insert(deaf);
            reader.close();
            deaf.close();
            victim.pollUntil(() -> victim.statistic("shm.channels") == 0);
            assertThat(victim.ended).singleElement().satisfies(fault -> {
                assertThat(fault.peer()).isSameAs(expected);
                assertThat(fault.message()).contains("peer gone", "injected");
            });
        }
    }

    @Test
    void aSendToAPeerThatDiedSinceTheLastPollFails() throws InterruptedException {
        Peer peer;
        try (Station mortal = Station.on(directory)) {
            victim.sendTo(mortal, 8);
            peer = victim.insert(mortal);
        }
        Thread.sleep(200);
        assertThat(victim.endpoint.send(peer, victim.direct(new byte[1]), 0, 1, "late"))
                .isTrue();
        assertThat(victim.await("late").error()).isEqualTo(ErrorCode.PEER_GONE);
    }

    @Test
    void aRefusalOfSendsThatHadCompletedIsReported() {
        Peer peer = victim.peers.insert(rogue.address);
        assertThat(victim.endpoint.inject(peer, victim.direct(new byte[1]), 0, 1))
                .isTrue();
        rogue.accept();
        rogue.sockets.send(rogue.socket, Refusal.toBytes(new FabricException(ErrorCode.NO_MEMORY, "no room")));
        victim.pollUntil(() -> !victim.ended.isEmpty());
        assertThat(victim.ended).singleElement().satisfies(fault -> {
            assertThat(fault.kind()).isEqualTo(Completion.Kind.FAULT);
            assertThat(fault.peer()).isSameAs(peer);
            assertThat(fault.error()).isEqualTo(ErrorCode.NO_MEMORY);
            assertThat(fault.message()).contains("no room", "read nothing");
        });
    }
}
