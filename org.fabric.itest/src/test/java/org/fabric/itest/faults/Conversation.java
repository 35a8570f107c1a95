package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Base64;
import java.util.BitSet;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.fabric.api.Access;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.Ordering;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.Scale;

/**
 * One side of endless mixed traffic with a peer, which runs while its station waits for anything. It sends and receives
 * numbered messages of every size class, writes and reads back, and counts by atomics; and it checks every result.
 */
public final class Conversation {
    private static final int SENDS = 8;
    private static final int RECEIVES = 4;
    private static final int COUNTER = Messages.LARGEST / 8 * 8 + 8;

    final Peer peer;

    /** The numbers of the messages that came intact. */
    final BitSet received = new BitSet();

    private final List<Operation> failures = new ArrayList<>();
    private final Station station;
    private final RdmEndpoint endpoint;
    private final Line line;
    private final Buffer heapText;
    private final List<Lane> lanes = new ArrayList<>();
    private final List<Buffer> buffers = new ArrayList<>();
    private final Deque<Buffer> idleBuffers = new ArrayDeque<>();
    private final Deque<Operation> receives = new ArrayDeque<>();
    private final Runnable chore = this::step;
    private IntConsumer onSent = number -> {};
    private RemoteRegion region;
    private int sent;
    private int failedReceivesInARow;
    private boolean transmitting = true;
    private boolean receiving = true;

    /** Meets the other process, which does the same. Nothing touches the peer until the station next waits. */
    public Conversation(Station station, Line line) throws InterruptedException {
        this.station = station;
        this.line = line;
        endpoint = station.endpoint;
        heapText = Messages.text(station.domain.buffers(), false);
        peer = station.meet(line);
        for (int i = 0; i < RECEIVES; i++) {
            idleBuffers.add(i == 0 ? station.domain.buffers().wrap(new byte[Messages.LARGEST]) : allocate());
        }
        Stream.generate(Sends::new).limit(SENDS).forEach(lanes::add);
        if (station.has(Capability.READ, Capability.WRITE, Capability.REMOTE_READ, Capability.REMOTE_WRITE)) {
            addRemoteAccess();
        }
        station.chores.add(chore);
    }

    /** What a child does to be the other side, until the test ends the conversation or kills it. */
    static Script partner(Entry entry) {
        return () -> new Conversation(entry.open(), Line.PARENT).follow();
    }

    /** Reports each message whose send has succeeded. */
    void onSent(IntConsumer listener) {
        onSent = listener;
    }

    public List<Operation> failures() {
        return failures;
    }

    /** Runs until this many more messages have come, and every kind of transmit has succeeded again. */
    public void advance(int messages) throws InterruptedException {
        int goal = received.cardinality() + Scale.count(messages);
        lanes.forEach(lane -> lane.successes = 0);
        station.runUntil("traffic", () -> {
            assertThat(failures).isEmpty();
            return received.cardinality() >= goal && lanes.stream().allMatch(lane -> lane.successes >= 2);
        });
    }

    /** Carries on until the other side calls {@link #finish()}. */
    public void follow() throws InterruptedException {
        station.serve(line);
        settle();
    }

    /** Ends a conversation in which, at both sides, nothing may have failed and nothing may be missing. */
    public void finish() throws InterruptedException {
        line.send("finish");
        settle();
    }

    /** Runs until the peer is gone, sees new operations of every kind fail too, and receives what the peer had sent. */
    public void outlivePeer() throws InterruptedException {
        station.runUntil("a failure", () -> !failures.isEmpty());
        lanes.forEach(lane -> lane.failed = false);
        station.runUntil(
                "everything to fail",
                () -> failedReceivesInARow > 2 * SENDS && lanes.stream().allMatch(lane -> lane.failed));
        transmitting = false;
        receiving = false;
        station.runUntil("the last operations", () -> receives.isEmpty() && isQuiet());
        for (Operation failure : failures) {
            failure.findsThePeerGone();
        }
        release();
    }

    /** Looks at the last completions of a station that has been closed and drained. */
    public void collect() {
        transmitting = false;
        receiving = false;
        step();
        release();
    }

    private void settle() throws InterruptedException {
        transmitting = false;
        station.runUntil("the last transmits", this::isQuiet);
        line.send(sent);
        int expected = Integer.parseInt(station.hear(line));
        station.runUntil("the last messages", () -> received.nextClearBit(0) >= expected || !failures.isEmpty());
        assertThat(failures).isEmpty();
        assertThat(received.length()).isEqualTo(expected);
        station.chores.remove(chore);
        endSpareReceives();
        line.send("settled");
        assertThat(station.hear(line)).isEqualTo("settled");
        release();
    }

    /** Where a device has the receives, it takes a message to end one. */
    private void endSpareReceives() throws InterruptedException {
        if (!station.info.errorsBreakConnection()) {
            for (Operation receive : receives) {
                assertThat(endpoint.cancel(receive)).as("%s is spare", receive).isTrue();
                receive.fails(ErrorCode.CANCELED, "");
            }
            return;
        }
        line.send(receives.size());
        for (int spare = Integer.parseInt(station.hear(line)); spare > 0; spare--) {
            station.send(peer, 0, 0).succeeds();
        }
        for (Operation receive : receives) {
            receive.delivers(0, 0);
        }
    }

    private void release() {
        station.chores.remove(chore);
        buffers.forEach(Buffer::close);
    }

    private boolean isQuiet() {
        return lanes.stream().allMatch(lane -> lane.operation == null);
    }

    private Buffer allocate() {
        Buffer buffer = station.domain.buffers().allocate(COUNTER + 8);
        buffers.add(buffer);
        return buffer;
    }

    private void addRemoteAccess() throws InterruptedException {
        RemoteRegion ours = station.domain
                .register(allocate(), Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote();
        line.send(Base64.getEncoder().encodeToString(ours.toBytes()));
        region = RemoteRegion.fromBytes(Base64.getDecoder().decode(station.hear(line)));
        if (station.has(Capability.RMA)) {
            lanes.add(new WritesAndReads());
        }
        if (station.has(Capability.ATOMIC)) {
            lanes.add(new Increments());
        }
    }

    private void step() {
        while (!receives.isEmpty() && receives.getFirst().hasEnded()) {
            take(receives.removeFirst());
        }
        // On a small queue only the first few calls are accepted, so each lane has its turn at the front.
        Collections.rotate(lanes, 1);
        lanes.forEach(Lane::step);
        while (receiving && !idleBuffers.isEmpty()) {
            Operation receive = station.attempt(station.receiving(peer, Station.ANY, idleBuffers.getFirst()));
            if (receive == null) {
                break;
            }
            idleBuffers.removeFirst();
            receives.addLast(receive);
        }
    }

    /** Receives come here in the order in which they were posted, which is the order in which they must match. */
    private void take(Operation receive) {
        idleBuffers.addLast(receive.buffer);
        if (receive.error != null) {
            failures.add(receive);
            failedReceivesInARow++;
            return;
        }
        failedReceivesInARow = 0;
        int number = Math.toIntExact(receive.tag);
        boolean ordered = station.info.orderings().contains(Ordering.SEND_AFTER_SEND);
        if (received.get(number) || (ordered && number < received.length())) {
            throw new AssertionError(receive + " came twice, or after message " + (received.length() - 1));
        }
        assertThat(receive.length).isEqualTo(Messages.length(number));
        Messages.check(receive.buffer, 0, number, Messages.length(number));
        received.set(number);
    }

    /** Transmits, one after another. */
    private abstract class Lane {
        Operation operation;
        int successes;
        boolean failed;

        abstract boolean start(Operation context);

        abstract void succeeded();

        final void step() {
            if (operation != null && operation.hasEnded()) {
                if (operation.error == null) {
                    successes++;
                    succeeded();
                } else {
                    failed = true;
                    failures.add(operation);
                }
                operation = null;
            }
            if (operation == null && transmitting) {
                operation = station.attempt(this::start);
            }
        }
    }

    private final class Sends extends Lane {
        private int number;

        @Override
        boolean start(Operation context) {
            number = sent;
            TransmitFlags flags = number % 5 == 0 ? TransmitFlags.DELIVERY_COMPLETE : TransmitFlags.NONE;
            Buffer text = number % 3 == 0 ? heapText : station.text;
            Span span = text.span(Messages.offset(number), Messages.length(number));
            boolean accepted = station.sending(peer, number, span, flags).test(context);
            sent += accepted ? 1 : 0;
            return accepted;
        }

        @Override
        void succeeded() {
            onSent.accept(number);
        }
    }

    private final class WritesAndReads extends Lane {
        private final Buffer readBack = allocate();
        private int number;
        private boolean written;

        @Override
        boolean start(Operation context) {
            int length = Messages.length(number);
            Span source = (number % 3 == 0 ? heapText : station.text).span(Messages.offset(number), length);
            return written
                    ? endpoint.read(peer, readBack, 0, length, region, 0, context)
                    : endpoint.write(peer, List.of(source), region, 0, TransmitFlags.DELIVERY_COMPLETE, 0, context);
        }

        @Override
        void succeeded() {
            if (written) {
                Messages.check(readBack, 0, number, Messages.length(number));
                number++;
            }
            written = !written;
        }
    }

    private final class Increments extends Lane {
        private final Buffer words =
                station.domain.buffers().wrap(new byte[] {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
        private long count;

        @Override
        boolean start(Operation context) {
            return endpoint.fetchAtomic(
                    peer,
                    AtomicOp.SUM,
                    Datatype.UINT64,
                    words.span(0, 8),
                    words.span(8, 8),
                    region,
                    COUNTER,
                    TransmitFlags.NONE,
                    context);
        }

        @Override
        void succeeded() {
            assertThat(words.getLong(8)).as("the peer's counter").isEqualTo(count++);
        }
    }
}
