package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.fabric.api.Access;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.Datatype;
import org.fabric.api.Hints;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Settings;
import org.fabric.api.TransmitFlags;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** shm as a peer provider, under a {@link SmallOwner} with a local neighbour and a remote one. */
class PeerTest {
    private final ShmProvider shm = new ShmProvider();
    private final SmallOwner owner = new SmallOwner();

    @TempDir
    Path directory;

    private Station here;
    private Station local;
    private Station remote;

    @BeforeEach
    void open() {
        Settings settings = Station.settings(directory);
        owner.usePeer(shm);
        here = new Station(owner, Hints.any(), settings);
        local = new Station(owner, Hints.any(), settings);
        owner.usePeer(null);
        remote = new Station(owner, Hints.any(), settings);
    }

    @AfterEach
    void closingTheOwnersClosesTheirPeers() {
        Stream.of(here, local, remote).forEach(Station::close);
        assertThat(directory.resolve("names")).isEmptyDirectory();
    }

    @Test
    void thePeerAnswersToTheOwnersAddress() {
        assertThat(owner.paths.get(0).reaches(local.endpoint.address())).isTrue();
        assertThat(owner.paths.get(0).reaches(remote.endpoint.address())).isFalse();
    }

    @Test
    void wildcardReceivesTakeFromBothPathsInOneOrderAndNameTheOwnersPeers() {
        Peer localPeer = here.insert(local);
        Peer remotePeer = here.insert(remote);
        List<Station> senders = List.of(local, remote, remote, local);
        for (int i = 0; i < senders.size(); i++) {
            inject(senders.get(i), i);
            long waiting = i + 1;
            here.pollUntil(() -> here.statistic("unexpected.messages") == waiting);
        }
        for (int i = 0; i < senders.size(); i++) {
            Buffer buffer = here.direct(new byte[1]);
            assertThat(here.endpoint.receiveTagged(null, 0, -1, buffer, 0, 1, ReceiveFlags.NONE, i))
                    .isTrue();
            assertThat(here.await(i).peer()).isSameAs(senders.get(i).equals(local) ? localPeer : remotePeer);
            assertThat(buffer.getByte(0)).isEqualTo((byte) i);
        }
        assertThat(here.endpoint.statistics())
                .containsEntry("shm.received.eager", 2L)
                .containsEntry("owner.received", 2L);
    }

    @Test
    void aDirectedReceiveOfTheOwnerTakesOnlyItsPeersMessage() {
        Buffer buffer = here.direct(new byte[1]);
        assertThat(here.endpoint.receiveTagged(here.insert(local), 0, -1, buffer, 0, 1, ReceiveFlags.NONE, "directed"))
                .isTrue();
        inject(remote, 1);
        here.pollUntil(() -> here.statistic("unexpected.messages") == 1);
        inject(local, 2);
        assertThat(here.await("directed").error()).isNull();
        assertThat(buffer.getByte(0)).isEqualTo((byte) 2);
    }

    @Test
    void largeMessagesWritesAndAtomicsUseTheOwnersQueueAndKeys() {
        local.sendTo(here, 1 << 20);
        Buffer memory = here.domain.buffers().allocate(16);
        RemoteRegion region = here.domain
                .register(memory, EnumSet.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote();
        Buffer words = local.domain.buffers().allocate(16);
        words.putLong(0, 21);
        Peer target = local.insert(here);
        assertThat(local.endpoint.write(target, words, 0, 8, region, 8, "write"))
                .isTrue();
        assertThat(local.endpoint.fetchAtomic(
                        target,
                        AtomicOp.SUM,
                        Datatype.INT64,
                        words.span(0, 8),
                        words.span(8, 8),
                        region,
                        8,
                        TransmitFlags.NONE,
                        "add"))
                .isTrue();
        assertThat(local.await("add", here).error()).isNull();
        assertThat(words.getLong(8)).isEqualTo(21);
        assertThat(memory.getLong(8)).isEqualTo(42);
    }

    @Test
    void aMessageOnThePeerPathWakesTheOwnersWait() throws Exception {
        assertThat(here.endpoint.receiveTagged(0, here.direct(new byte[1]), 0, 1, null))
                .isTrue();
        Thread waiter = Thread.currentThread();
        CompletableFuture<Void> sender = CompletableFuture.runAsync(() -> {
            while (Stream.of(waiter.getStackTrace())
                    .noneMatch(frame -> frame.getMethodName().equals("ppoll"))) {
                Thread.yield();
            }
            inject(local, 0);
        });
        assertThat(here.queue.await(Completion::throwIfFailed, Duration.ofSeconds(30)))
                .isOne();
        sender.get();
    }

    private void inject(Station sender, int value) {
        assertThat(sender.endpoint.injectTagged(
                        sender.insert(here), value, sender.direct(new byte[] {(byte) value}), 0, 1))
                .isTrue();
    }
}
