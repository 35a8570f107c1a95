package org.fabric.prov.efa;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.progress.Clock;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.WorkStatus;

/**
 * A network in memory, with a clock that moves only when a test lets it. It behaves as EFA's SRD does: a work request
 * is carried out once, after a delay, or else fails with one of the device's errors. A seed fixes every choice, so a
 * run can be repeated exactly.
 */
final class PacketWire implements Clock {
    static final DeviceError BAD_LOCAL_KEY = new DeviceError(WorkStatus.LOCAL_PROTECTION, 5);
    static final DeviceError BAD_REMOTE_KEY = new DeviceError(WorkStatus.REMOTE_ACCESS, 7);
    static final DeviceError NO_QUEUE_PAIR = new DeviceError(WorkStatus.REMOTE_INVALID_DATAGRAM, 9);
    static final DeviceError NOT_READY = new DeviceError(WorkStatus.RECEIVER_NOT_READY, 10);
    static final DeviceError FAILED_RECEIVE = new DeviceError(WorkStatus.REMOTE_OPERATION, 12);
    static final DeviceError UNRESPONSIVE = new DeviceError(WorkStatus.RESPONSE_TIMEOUT, 13);

    /** How long a device tries to reach a silent host. */
    static final Duration DEVICE_TIMEOUT = Duration.ofSeconds(10);

    private static final long RETRANSMIT_NANOS = 50_000_000;

    /** Where the handshake has the feature word of the extension. */
    private static final int EXTENSION_WORD = 32;

    final Random random;

    /** The types of all the packets that have been delivered. */
    final Set<PacketType> delivered = EnumSet.noneOf(PacketType.class);

    /** The longest delay of a work request, and of its completion. Above 0, they overtake each other. */
    int jitterNanos;

    /** How often a receiver is not ready although it has a receive posted. */
    double notReadyRate;

    /** Whether handshakes lose the extension, so that each end takes the other for libfabric. */
    boolean stripsExtension;

    /** Picks packets that fail instead of arriving. */
    Predicate<Packet> loses = packet -> false;

    private final Map<RawAddress, FakeQueuePair> queuePairs = new HashMap<>();
    private final Set<Gid> silent = new HashSet<>();
    private final Set<Gid> sinks = new HashSet<>();
    private final Queue<Event> events =
            new PriorityQueue<>(Comparator.comparingLong(Event::dueNanos).thenComparingLong(Event::number));

    /** It starts just below the point where it wraps around, as the JVM's clock may. */
    private final long originNanos = Long.MAX_VALUE - 1_000_000;

    private long elapsedNanos;
    private long eventCount;
    private int hosts;

    private record Event(long dueNanos, long number, Runnable action) {}

    PacketWire(long seed) {
        random = new Random(seed);
    }

    @Override
    public long nanoTime() {
        return originNanos + elapsedNanos;
    }

    Duration elapsed() {
        return Duration.ofNanos(elapsedNanos);
    }

    Gid newHost() {
        return new Gid(0xfe80L << 48, ++hosts);
    }

    /** Returns a host whose device acknowledges a packet for any queue pair, and whose endpoints never answer. */
    Gid newSink() {
        Gid gid = newHost();
        sinks.add(gid);
        return gid;
    }

    /** Cuts a host off, or connects it again. */
    void setSilent(Gid host, boolean isSilent) {
        if (isSilent) {
            silent.add(host);
        } else {
            silent.remove(host);
        }
    }

    /** Moves the clock, and does what falls due meanwhile. */
    void advance(long nanos) {
        elapsedNanos += nanos;
        while (!events.isEmpty() && events.peek().dueNanos() <= elapsedNanos) {
            events.remove().action().run();
        }
    }

    /** Returns whether something will happen within a time. */
    boolean hasEventWithin(long nanos) {
        return !events.isEmpty() && events.peek().dueNanos() <= elapsedNanos + nanos;
    }

    void attach(FakeQueuePair queuePair) {
        queuePairs.put(queuePair.address(), queuePair);
    }

    void detach(FakeQueuePair queuePair) {
        queuePairs.remove(queuePair.address());
    }

    void send(FakeQueuePair from, long id, RawAddress to, ByteBuffer bytes) {
        Packet packet = new Packet().read(bytes, 0, bytes.capacity());
        if (stripsExtension && packet.type() == PacketType.HANDSHAKE) {
            bytes.putLong(EXTENSION_WORD, 0);
        }
        carry(from, id, to, target -> {
            if (loses.test(packet)) {
                return FAILED_RECEIVE;
            }
            if (random.nextDouble() < notReadyRate || !target.deliver(from.address(), bytes)) {
                return NOT_READY;
            }
            delivered.add(packet.type());
            return null;
        });
    }

    /** Carries a work request to its target, where {@code action} returns its error or null. */
    void carry(FakeQueuePair from, long id, RawAddress to, Function<FakeQueuePair, DeviceError> action) {
        long giveUpNanos = elapsedNanos + DEVICE_TIMEOUT.toNanos();
        schedule(delay(), () -> attempt(from, id, to, action, giveUpNanos));
    }

    private void attempt(
            FakeQueuePair from, long id, RawAddress to, Function<FakeQueuePair, DeviceError> action, long giveUpNanos) {
        if (!from.isWorking()) {
            return;
        }
        FakeQueuePair target = queuePairs.get(to);
        DeviceError error;
        if (silent.contains(to.gid()) || silent.contains(from.address().gid())) {
            if (elapsedNanos < giveUpNanos) {
                schedule(RETRANSMIT_NANOS, () -> attempt(from, id, to, action, giveUpNanos));
                return;
            }
            error = UNRESPONSIVE;
        } else if (sinks.contains(to.gid())) {
            error = null;
        } else {
            error = target == null || !target.isWorking() ? NO_QUEUE_PAIR : action.apply(target);
        }
        schedule(delay(), () -> from.complete(id, error));
    }

    private long delay() {
        return 1000 + (jitterNanos == 0 ? 0 : random.nextInt(jitterNanos));
    }

    private void schedule(long nanos, Runnable action) {
        events.add(new Event(elapsedNanos + nanos, eventCount++, action));
    }
}
