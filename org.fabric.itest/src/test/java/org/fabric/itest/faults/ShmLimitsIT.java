package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.fabric.api.Address;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Hints;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The bounds on memory that follow the JVM's own, and that hold when senders come and go. */
class ShmLimitsIT {
    private static final int MIB = 1 << 20;
    private static final int SENDERS = 100;
    private static final int LEFT_BY_EACH = 500;

    private static volatile Object[] hog;

    @RegisterExtension
    final Stage stage = new Stage();

    @Test
    void sendersThatComeAndGoOneAfterAnotherAreHeldBackOrTold() throws Exception {
        Entry entry = Entry.shm().with("FI_UNEXPECTED_LIMIT", "256k").with("FI_LINGER_MS", 1);
        Station receiver = stage.open(entry);
        int sent = 0;
        for (int i = 0; i < 40; i++) {
            Station sender = entry.open();
            Peer peer = sender.peers.insert(receiver.endpoint.address());
            List<Operation> sends = new ArrayList<>();
            for (int number = 0; number < 100; number++) {
                sends.add(sender.send(peer, number, 32));
            }
            boolean injected = sender.inject(peer, 100, 32);
            sender.close();
            sender.drain();
            sent += (int) sends.stream().filter(send -> send.error == null).count();
            sent += injected && sender.strays.isEmpty() ? 1 : 0;
            receiver.runFor(Duration.ofMillis(2));
        }

        assertThat(receiver.endpoint.statistics().get("unexpected.bytes")).isBetween(256L << 10, 512L << 10);
        assertThat(receiver.endpoint.statistics().get("unexpected.messages")).isEqualTo(sent);
    }

    @Test
    void whatSendersLeaveWhileTheReceiverIsBusyStaysInTheirRingsUntilItFits() throws Exception {
        Entry entry = Entry.shm().with("FI_UNEXPECTED_LIMIT", "0");
        Station receiver = stage.open(entry);
        leaveMessages(entry, receiver);

        for (int i = 0; i < SENDERS * LEFT_BY_EACH; i++) {
            receiver.receive(null, Station.ANY, 32).succeeds();
            if (i % 1000 == 0) {
                assertThat(receiver.endpoint.statistics().get("unexpected.bytes"))
                        .isLessThan(17L * MIB);
            }
        }
        assertThat(receiver.endpoint.statistics())
                .containsEntry("unexpected.bytes", 0L)
                .containsEntry("shm.channels", 0L);
    }

    @Test
    void whatSendersHaveLeftCanBeReceivedInAnyOrderOnceTheyAreInserted() throws Exception {
        int count = LEFT_BY_EACH;
        Entry entry = Entry.shm().with("FI_UNEXPECTED_LIMIT", "0");
        Station receiver = stage.open(entry);
        List<Address> addresses = leaveMessages(entry, receiver);

        List<Peer> senders = addresses.stream().map(receiver.peers::insert).toList();
        assertThat(receiver.endpoint.statistics().get("unexpected.bytes")).isLessThan(19L * MIB);
        Peer last = senders.get(senders.size() - 1);
        receiver.receive(last, count - 1, 32).delivers(count - 1, 32);
        for (Peer sender : senders) {
            for (int number = 0; number < (sender.equals(last) ? count - 1 : count); number++) {
                receiver.receive(sender, Station.ANY, 32).delivers(number, 32);
            }
            receiver.receive(sender, Station.ANY, 32).findsThePeerGone();
        }
        assertThat(receiver.endpoint.statistics().get("unexpected.bytes")).isZero();
    }

    @Test
    void endpointsThatAreAllFloodedFitInASmallHeap() throws Exception {
        Entry entry = Entry.shm();
        inChild("-Xmx48m", () -> {
            Station sender = entry.open();
            for (int i = 0; i < 12; i++) {
                Station receiver = entry.open();
                Peer peer = sender.peers.insert(receiver.endpoint.address());
                int sent = 0;
                for (int refusals = 0; refusals < 100; receiver.poll()) {
                    refusals = sender.inject(peer, sent, 4096) && ++sent > 0 ? 0 : refusals + 1;
                }
                receiver.receive(null, Station.ANY, 4096).delivers(0, 4096);
            }
        });
    }

    @Test
    void allocatedBuffersAreCountedAndBoundedByTheLimitOnDirectMemory() throws Exception {
        Entry entry = Entry.shm();
        inChild("-XX:MaxDirectMemorySize=32m", () -> {
            Station station = entry.open();
            Buffers buffers = station.domain.buffers();
            try (Buffer first = buffers.allocate(20 * MIB)) {
                assertThat(station.endpoint.statistics()).containsEntry("process.buffer.bytes", first.size());
                FabricException refusal = catchThrowableOfType(FabricException.class, () -> buffers.allocate(20 * MIB));
                assertThat(refusal.code()).isEqualTo(ErrorCode.NO_MEMORY);
                assertThat(refusal).hasMessageContaining("FI_BUFFER_LIMIT");
            }
            // Each is dropped, and collected to make room for the next.
            for (int i = 0; i < 3; i++) {
                assertThat(buffers.allocate(20 * MIB).size()).isEqualTo(20 * MIB);
            }
            Station generous = entry.with("FI_BUFFER_LIMIT", "1g").open();
            assertThat(generous.domain.buffers().allocate(100 * MIB).size()).isEqualTo(100 * MIB);
        });
    }

    @Test
    void aReceiveTakesTheSizeOfItsMessageAndOneThatDoesNotFitStays() throws Exception {
        inChild("-Xmx32m", () -> {
            AsyncEndpoint endpoint = openAsync();
            Peer self = endpoint.peers().insert(endpoint.address());
            endpoint.send(self, 1, new byte[10]);
            assertThat(endpoint.receive(1, Integer.MAX_VALUE).join().bytes()).hasSize(10);

            Station sender = Entry.shm().with("FI_BUFFER_LIMIT", "1g").open();
            Buffer large = sender.domain.buffers().allocate(40 * MIB);
            sender.endpoint.sendTagged(sender.peers.insert(endpoint.address()), 2, large, 0, large.size(), null);
            assertThat(endpoint.receive(2, Integer.MAX_VALUE)
                            .handle((message, e) -> (FabricException) e)
                            .join()
                            .code())
                    .isEqualTo(ErrorCode.NO_MEMORY);
            CompletableFuture<Message> receive = endpoint.receive(
                    null, 2, 0, sender.domain.buffers().allocate(40 * MIB).span());
            sender.runUntil("the large message", receive::isDone);
            assertThat(receive.join().content().length()).isEqualTo(large.size());
        });
    }

    @Test
    void futuresEndAfterTheHeapHasBeenFull() throws Exception {
        inChild("-Xmx32m", () -> {
            AsyncEndpoint endpoint = openAsync();
            CompletableFuture<Message> pending = endpoint.receive(99, 8);
            Station sender = Entry.shm().open();
            Peer peer = sender.peers.insert(endpoint.address());
            sender.send(peer, 1, 4096).succeeds();
            endpoint.receive(1, 4096).join();
            sender.inject(peer, 1, 8);
            try {
                fillHeap();
                for (long start = System.nanoTime(); System.nanoTime() - start < 300_000_000; ) {
                    sender.inject(peer, 1, 4096);
                }
            } catch (OutOfMemoryError e) {
                // The sender shares the heap.
            } finally {
                hog = null;
            }
            endpoint.close();
            assertThat(pending).isCompletedExceptionally();
        });
    }

    /** Nothing has woken the endpoint's thread before, so it meets all of that code with a full heap. */
    @Test
    void anEndpointWhoseFirstMessageFindsTheHeapFullCloses() throws Exception {
        inChild("-Xmx32m", () -> {
            AsyncEndpoint endpoint = openAsync();
            Station sender = Entry.shm().open();
            Peer peer = sender.peers.insert(endpoint.address());
            Buffer message = sender.domain.buffers().wrap(new byte[4096]);
            sender.send(peer, 1, 8, TransmitFlags.DELIVERY_COMPLETE).succeeds();
            assertThat(sender.endpoint.injectTagged(peer, 1, message, 0, 8)).isTrue();
            try {
                fillHeap();
                for (long start = System.nanoTime(); System.nanoTime() - start < 300_000_000; ) {
                    sender.endpoint.injectTagged(peer, 1, message, 0, 4096);
                }
            } catch (OutOfMemoryError e) {
                Thread.sleep(300);
            } finally {
                hog = null;
            }
            endpoint.close();
            assertThat(endpoint.receive(1, 8)).isCompletedExceptionally();
        });
    }

    /** Has senders come and go before the receiver polls, and returns their addresses once it has. */
    private static List<Address> leaveMessages(Entry entry, Station receiver) throws InterruptedException {
        List<Address> addresses = new ArrayList<>();
        for (int i = 0; i < SENDERS; i++) {
            try (Station sender = entry.open()) {
                Peer peer = sender.peers.insert(receiver.endpoint.address());
                addresses.add(sender.endpoint.address());
                for (int number = 0; number < LEFT_BY_EACH; number++) {
                    assertThat(sender.inject(peer, number, 32)).isTrue();
                }
            }
        }
        receiver.runUntil("the messages", () -> receiver.endpoint.statistics().get("unexpected.messages") > 0);
        receiver.runFor(Duration.ofMillis(50));
        return addresses;
    }

    private static void fillHeap() {
        for (int size = 1 << 16; size > 0; ) {
            try {
                Object[] more = new Object[size];
                more[0] = hog;
                hog = more;
            } catch (OutOfMemoryError e) {
                size /= 4;
            }
        }
    }

    private static AsyncEndpoint openAsync() {
        return Entries.REGISTRY.openAsyncEndpoint(
                Hints.builder().provider("shm").build());
    }

    private void inChild(String option, Script script) throws Exception {
        Stage.succeeds(script.start(stage.child().options(option)));
    }
}
