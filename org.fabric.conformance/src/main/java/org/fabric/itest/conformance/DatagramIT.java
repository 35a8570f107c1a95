package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.HMEM;
import static org.fabric.api.Capability.LOCAL_COMM;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.RECV;
import static org.fabric.api.Capability.REMOTE_COMM;
import static org.fabric.api.Capability.SEND;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.EndpointType.DGRAM;
import static org.fabric.api.ErrorCode.TRUNCATED;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Trait.CROSSES_DOMAINS;
import static org.fabric.itest.conformance.Trait.GATHERS;
import static org.fabric.itest.conformance.Trait.INJECTS;
import static org.fabric.itest.conformance.Trait.THREAD_SAFE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.fabric.api.Address;
import org.fabric.api.AddressVector;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.Completion.Kind;
import org.fabric.api.CompletionHandler;
import org.fabric.api.EndpointOptions;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.io.TempDir;

/** Datagrams that arrive. The API promises none, so these tests assume that a host loses none that has a receive. */
@Conformance(
        on = DGRAM,
        needs = {MSG, SEND, RECV})
class DatagramIT {
    @Conformance(needs = LOCAL_COMM)
    void everyLengthArrivesWithNoPrefix(Node node, Memory memory) throws Exception {
        DatagramPort sender = new DatagramPort(node.another(new Setup().memory(memory)));
        DatagramPort receiver = new DatagramPort(node.another(new Setup().memory(memory)));
        for (int size : Payloads.sizes(node.info)) {
            receiver.takeFrom(sender, payload(size));
        }
    }

    @Conformance(needs = {LOCAL_COMM, HMEM})
    void longestDatagramGoesFromDeviceToDevice(Node node) throws Exception {
        DatagramPort sender = new DatagramPort(node.another(new Setup()));
        DatagramPort receiver = new DatagramPort(node.another(new Setup()));
        int length = (int) node.info.maxMessageSize();
        receiver.takeFrom(sender, payload(length));

        assertEquals(length, sender.endpoint.statistics().get("hmem.staged.to_host.bytes"));
        assertEquals(length, receiver.endpoint.statistics().get("hmem.staged.to_device.bytes"));
    }

    /** Stands in for a second host, as {@link EntryIT} does. */
    @Conformance(needs = REMOTE_COMM)
    void reachesAPeerThatSharesOnlyTheNetwork(Node node, @TempDir Path home) throws Exception {
        DatagramPort port = new DatagramPort(node);
        try (ChildJvm echo = ChildJvm.running(Echo.class)
                .arguments(
                        Integer.toString(node.entry.index()),
                        port.endpoint.address().toString())
                .property("java.io.tmpdir", home)
                .property("FI_SHM_DIR", home.resolve("shm"))
                .start()) {
            Peer peer =
                    port.peers.insert(Address.parse(Entries.awaitLoading(echo).receive()));
            Block reply = port.receive(Echo.LENGTH);
            port.send(peer, payload(Echo.LENGTH));
            port.expect(reply, payload(Echo.LENGTH));
        }
    }

    @Conformance(given = INJECTS)
    void injectFreesItsBufferAndGivesNoCompletion(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node);
        Peer self = port.meet(port);
        for (int size : Payloads.injectable(node.info)) {
            Block receive = port.receive(size);
            Block source = node.block(payload(size));
            port.start(context -> port.endpoint.inject(self, source.buffer, Block.GUARD, size));
            source.clear();
            port.expect(receive, payload(size));
        }
    }

    @Conformance(given = GATHERS)
    void spansAreGatheredAndScattered(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node);
        Peer self = port.meet(port);
        byte[] bytes = payload(100);
        Block head = node.block(70);
        Block tail = node.block(50);
        Object receive =
                port.start(context -> port.endpoint.receive(List.of(head.span, tail.span), ReceiveFlags.NONE, context));
        List<Span> sources =
                List.of(node.block(Arrays.copyOf(bytes, 3)).span, node.block(Arrays.copyOfRange(bytes, 3, 100)).span);
        Object send = port.start(context -> port.endpoint.send(self, sources, TransmitFlags.NONE, context));

        port.inbox.take(send).is(Kind.SEND, null);
        assertEquals(100, port.inbox.take(receive).is(Kind.RECEIVE, null).length());
        head.assertHolds(Arrays.copyOf(bytes, 70));
        tail.assertHolds(Arrays.copyOfRange(bytes, 70, 100));
    }

    @Conformance
    void oldestReceiveTakesTheDatagram(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node);
        List<Block> receives = List.of(port.receive(20), port.receive(20), port.receive(20));
        for (int i = 0; i < receives.size(); i++) {
            port.send(port.meet(port), payload(i + 1));
            port.expect(receives.get(i), payload(i + 1));
        }
    }

    @Conformance
    void longDatagramIsTruncatedAndTheNextIsWhole(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node);
        Block receive = port.receive(60);
        port.send(port.meet(port), payload(100));

        Outcome outcome = port.inbox.take(receive).is(Kind.RECEIVE, TRUNCATED);
        assertEquals(List.of(60L, 40L), List.of(outcome.length(), outcome.lostLength()));
        receive.assertHolds(Payloads.prefix(payload(100), 60));
        port.takeFrom(port, payload(100));
    }

    @Conformance(needs = SOURCE, given = CROSSES_DOMAINS)
    void senderIsNamedWhileItIsInserted(Node node) throws Exception {
        DatagramPort receiver = new DatagramPort(node);
        Node far = node.another(new Setup());
        DatagramPort first = new DatagramPort(far);
        DatagramPort second = new DatagramPort(far);
        assertNull(receiver.takeFrom(first, payload(1)).peer());

        Peer firstPeer = receiver.meet(first);
        assertSame(firstPeer, receiver.takeFrom(first, payload(2)).peer());
        assertNull(receiver.takeFrom(second, payload(3)).peer());

        Peer secondPeer = receiver.meet(second);
        receiver.peers.remove(firstPeer);
        assertNull(receiver.takeFrom(first, payload(4)).peer());
        assertSame(secondPeer, receiver.takeFrom(second, payload(5)).peer());

        Peer again = receiver.meet(first);
        assertSame(again, receiver.takeFrom(first, payload(6)).peer());
        first.takeFrom(receiver, payload(7));
    }

    @Conformance(needs = SOURCE, given = CROSSES_DOMAINS)
    void senderThatWasInsertedBeforeTheOpenIsNamed(Node node) throws Exception {
        DatagramPort sender = new DatagramPort(node.another(new Setup()));
        AddressVector peers = node.domain.openAddressVector();
        Peer peer = peers.insert(sender.endpoint.address());
        DatagramPort receiver = new DatagramPort(node, peers, EndpointOptions.defaults());
        assertSame(peer, receiver.takeFrom(sender, payload(8)).peer());
    }

    @Conformance(given = CROSSES_DOMAINS)
    void peerThatReturnsAfterItsRemovalIsReached(Node node) throws Exception {
        DatagramPort port = new DatagramPort(node);
        DatagramPort other = new DatagramPort(node.another(new Setup()));
        Peer peer = port.meet(other);
        other.send(other.meet(port), payload(1));
        node.progress(Node.MOMENT);
        Block receive = other.receive(8);
        Buffer source = node.block(payload(8)).buffer;
        Object send = port.start(context -> port.endpoint.send(peer, source, Block.GUARD, 8, context));

        port.peers.remove(peer);

        port.inbox.take(send).is(Kind.SEND, null);
        other.expect(receive, payload(8));
        other.takeFrom(port, payload(9));
    }

    /** Far more are sent than anything holds, and whichever are lost, the rest are whole and come once. */
    @Conformance(given = CROSSES_DOMAINS)
    void floodWithoutReceivesHoldsUpNobody(Node node) throws Exception {
        DatagramPort sender = new DatagramPort(node);
        DatagramPort receiver = new DatagramPort(node.another(new Setup().setting("FI_UNEXPECTED_LIMIT", "16k")));
        Peer peer = sender.meet(receiver);
        int flood = 2 * node.info.receiveQueueSize() + 100;
        for (int i = 0; i < flood; i++) {
            sender.send(peer, numbered(i));
        }
        receiver.node.progress(Node.MOMENT);

        List<Integer> numbers = new ArrayList<>();
        while (numbers.stream().noneMatch(number -> number >= flood)) {
            Block receive = receiver.receive(numbered(0).length);
            sender.send(peer, numbered(flood + numbers.size()));
            receiver.inbox.take(receive).is(Kind.RECEIVE, null);
            int number = ByteBuffer.wrap(receive.contents()).getInt();
            receive.assertHolds(numbered(number));
            numbers.add(number);
        }
        assertThat(numbers).doesNotHaveDuplicates();
    }

    @Conformance(given = {THREAD_SAFE, CROSSES_DOMAINS})
    void datagramWakesASleepingWait(Node node) throws Exception {
        DatagramPort receiver = new DatagramPort(node);
        DatagramPort sender = new DatagramPort(node.another(new Setup()));
        for (int round = 0; round < 3; round++) {
            Block receive = receiver.receive(8);
            Waiter<Integer> waiter =
                    Waiter.asleepIn(() -> receiver.inbox.queue.await(Completion::throwIfFailed, Waiter.FOREVER));
            sender.send(sender.meet(receiver), payload(round, 8));
            assertEquals(1, waiter.result());
            receive.assertHolds(payload(round, 8));
        }
    }

    @Conformance
    void steadyTrafficAllocatesNothing(Node node) throws Exception {
        ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
        DatagramPort port = new DatagramPort(node);
        Peer self = port.meet(port);
        Buffer buffer = node.buffer(Memory.DIRECT, 200);
        CompletionHandler check = Completion::throwIfFailed;
        long allocated = -1;
        for (int round = 0; round < 100 && allocated != 0; round++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int length = 0; length < 100; length++) {
                assertTrue(port.endpoint.receive(buffer, 100, 100, null));
                assertTrue(port.endpoint.send(self, buffer, 0, length, null));
                int ended = 0;
                while (ended < 2) {
                    ended += port.inbox.queue.await(check, Node.PATIENCE);
                }
            }
            allocated = threads.getCurrentThreadAllocatedBytes() - before;
        }
        assertEquals(0, allocated, "bytes allocated for 100 datagrams");
    }

    private static byte[] numbered(int number) {
        byte[] bytes = payload(number, 200);
        ByteBuffer.wrap(bytes).putInt(number);
        return bytes;
    }

    /** Sends one datagram back. Its arguments are the entry's number and the parent's address. */
    static final class Echo {
        static final int LENGTH = 500;

        private Echo() {}

        public static void main(String[] arguments) throws Exception {
            Entries.reportLoaded();
            try (Node node = new Node(new Entry(Integer.parseInt(arguments[0])), new Setup(), () -> {})) {
                DatagramPort port = new DatagramPort(node);
                Block receive = port.receive(LENGTH);
                Parent.send(port.endpoint.address().toString());
                port.inbox.take(receive).is(Kind.RECEIVE, null);
                port.send(port.peers.insert(Address.parse(arguments[1])), receive.contents());
            }
        }
    }
}
