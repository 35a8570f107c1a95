package org.fabric.prov.shm.protocol;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.fabric.api.Completion;
import org.fabric.prov.shm.bulk.BufferExporter;
import org.fabric.prov.shm.bulk.PayloadWriter;
import org.fabric.prov.shm.bulk.Piggyback;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.connect.Refusal;
import org.fabric.prov.shm.ipc.IpcChannel;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/**
 * The sending end of a channel. A small message is complete once it is in the ring, where it outlives this process.
 * Everything else is a {@link Request} that ends with the receiver's reply.
 *
 * <p>A receiver must take what a dead sender left, so short-lived senders could fill it without end. A channel to one
 * that is beyond its limit therefore starts out <i>confirming</i>: nothing counts as sent until it has been taken.
 */
final class Outbound extends Channel {
    final RingWriter ring;

    private final Engine engine;
    private final RequestEncoder encoder;
    private final OfferEpoch epoch;
    private final Requests requests = new Requests(this::abandon);
    private final ArrayDeque<Request> queued = new ArrayDeque<>();
    private final ReplyReader replies;
    private final ReplyReader readReplies;
    private final PieceWriter pieces;
    private final boolean sealable;
    private final long handoverNanos;
    private final @Nullable BufferExporter exporter;

    // Where the last injected message ends, and the last eager send.
    private long injectedUpTo;
    private long sentUpTo;

    private long copied;
    private boolean confirming;
    private boolean refused;
    private boolean turnedDown;

    /** Whether the channel has ended with the last eager send unread. */
    private boolean lostEagerSend;

    Outbound(
            TransportHost host,
            Source source,
            Connection connection,
            @Nullable IpcChannel ipc,
            ChannelOptions options,
            Owner owner,
            ActiveChannels activeChannels,
            Statistics statistics) {
        super(host, source, connection, ipc, true, options.sealable(), owner, activeChannels, statistics);
        engine = host.engine();
        epoch = new OfferEpoch(connection, engine.clock());
        sealable = options.sealable();
        handoverNanos = options.handoverNanos();
        confirming = segment.isConfirming();
        exporter = options.directCopy() ? new BufferExporter(connection) : null;
        PayloadWriter payloads = payloadWriter(Segment.REQUESTS);
        ring = payloads.ring();
        Piggyback piggyback = new Piggyback(ring, payloads.copier(), connection::send, engine.clock());
        encoder = new RequestEncoder(segment, payloads, piggyback, exporter, ipc == null ? null : ipc.lender());
        pieces = new PieceWriter(segment, payloadWriter(Segment.BULK));
        replies = new ReplyReader(host, segment, doorbell, Segment.REPLIES, requests, pieces, piggyback, null);
        readReplies = new ReplyReader(
                host,
                segment,
                doorbell,
                Segment.READS,
                requests,
                pieces,
                piggyback,
                ipc == null ? null : ipc.borrower());
    }

    boolean inject(boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        if (queued.isEmpty() && encoder.message(tagged, tag, hasData, data, buffer, offset, length)) {
            injectedUpTo = ring.position();
            doorbell.ring();
            if (confirming) {
                activate();
            }
            return true;
        }
        return refuse();
    }

    /** See {@link Route#sendEager}. Where the channel can be sealed, only an operation can wait for the cut. */
    boolean sendEager(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        if (sealable
                || confirming
                || !queued.isEmpty()
                || requests.anyOfferedWrite()
                || !encoder.message(tagged, tag, hasData, data, buffer, offset, length)) {
            return false;
        }
        sentUpTo = ring.position();
        doorbell.ring();
        engine.followEagerSend();
        return !lostEagerSend;
    }

    boolean post(Operation operation) {
        if (queued.isEmpty() && endsInRing(operation) && encoder.message(operation, RequestEncoder.NO_REPLY)) {
            doorbell.ring();
            if (doorbell.sawSeal()) {
                leaveAtTheCut(requests.take(operation));
            } else {
                host.complete(operation);
            }
            return true;
        }
        // Room is checked first, so that neither a refusal nor a violation finds the operation already taken.
        boolean fits = queued.isEmpty() && encoder.hasRoomFor(operation);
        if (requests.isFull() || (!fits && operation.mustCopyNow())) {
            return refuse();
        }
        Request request = requests.take(operation);
        if (fits && write(request)) {
            doorbell.ring();
        } else {
            queued.addLast(request);
        }
        activate();
        return true;
    }

    private void abandon(Request request, Failure why) {
        // A receiver may also copy what it has pulled, until it has answered.
        if (request.isOffer() && request.stage != Request.Stage.QUEUED) {
            epoch.advance();
        }
        boolean unwritten = request.stage == Request.Stage.QUEUED && queued.remove(request);
        host.fail(requireNonNull(unwritten ? requests.release(request) : requests.detach(request)), why);
    }

    /** Returns whether a frame may have gone into the ring after the receiver had taken its last. */
    boolean sawSeal() {
        return sealable && doorbell.sawSeal();
    }

    /** Seals the channel, and gives up what the receiver has not served. */
    void handOver(Handover handover) {
        long start = engine.clock().nanoTime();
        // A receiver holds the gate for microseconds, unless its process is paused just then.
        while (!gate.trySeal()) {
            long waited = engine.clock().nanoTime() - start;
            Violations.unless(
                    waited < handoverNanos && (!connection.hasHungUp() || gate.trySeal()),
                    "a turn at the ring that it did not end, in milliseconds",
                    TimeUnit.NANOSECONDS.toMillis(waited));
            LockSupport.parkNanos(20_000);
        }
        epoch.advance();
        drain();
        // The receiver skips padding without the gate.
        long cut = Math.max(gate.position(), ring.refresh());
        new Recall(segment, requests, connection.cookie(), cut, ring.position()).to(handover, queued);
    }

    /** Reports messages that the application takes for sent, if the receiver will never read them. */
    void reportUnread(Failure why) {
        lostEagerSend = gate.position() < sentUpTo;
        long unconfirmed = engine.mayHaveSentLate() ? Math.max(injectedUpTo, sentUpTo) : injectedUpTo;
        if (turnedDown ? ring.position() > 0 : gate.position() < unconfirmed) {
            host.fault(
                    source,
                    new Failure(
                            why.code(),
                            why.message()
                                    + (turnedDown
                                            ? "; it has read nothing that was sent to it"
                                            : "; it may not have read the last "
                                                    + (unconfirmed == injectedUpTo ? "injected " : "") + "messages")));
        }
    }

    /** Reports the injected messages that a receiver beyond its limit drops, now that this side closes. */
    void reportUnconfirmed() {
        if (awaitsConfirmation()) {
            host.fault(
                    source,
                    Failure.canceled("the endpoint closed before " + source
                            + (gate.isAccepted()
                                    ? ", whose waiting messages are beyond their limit, took the last injected messages"
                                    : " accepted the connection, so the injected messages may be lost")));
        }
    }

    @Override
    boolean mayHaveWork() {
        return isListening();
    }

    @Override
    int advance() {
        int work = replies.read(BATCH) + (requests.anyRead() ? readReplies.read(BATCH) : 0);
        int published = pieces.write() + writeQueued();
        if (published > 0) {
            doorbell.ring();
        }
        if (refused && queued.isEmpty() && !requests.isFull() && encoder.hasRoomForAny()) {
            refused = false;
            host.eased();
            work++;
        }
        return work + published;
    }

    @Override
    boolean isListening() {
        return refused || requests.anyOpen() || awaitsConfirmation();
    }

    @Override
    boolean isHeldBack() {
        return false;
    }

    @Override
    boolean isFlushed() {
        return !requests.anyOperation() && !gate.isSealed() && !awaitsConfirmation();
    }

    @Override
    long drained() {
        // The receiver's word is believed only as far as there is something to copy.
        copied = Math.max(copied, Math.min(segment.copied(), encoder.offeredBytes()));
        return ring.position()
                + pieces.position()
                + readReplies.position()
                + copied
                + (confirming ? gate.position() : 0);
    }

    /** Takes the replies that a receiver has left. */
    void drain() {
        replies.drain();
        if (requests.anyRead()) {
            readReplies.drain();
        }
    }

    @Override
    void failAll(Failure why) {
        if (exporter != null) {
            exporter.close();
        }
        epoch.advance();
        requests.inOrder().stream()
                .map(requests::release)
                .filter(Objects::nonNull)
                .forEach(operation -> host.fail(operation, why));
    }

    @Override
    void addTo(Statistics statistics) {
        encoder.addTo(statistics);
    }

    @Override
    @Nullable
    Failure interpret(byte[] packet, @Nullable NativeFile file) {
        Failure refusal = Refusal.parse(packet, source);
        turnedDown = refusal != null;
        return refusal == null ? super.interpret(packet, file) : refusal;
    }

    /**
     * If this process died, a message behind an unfinished write would be dropped with it, so it waits for its reply.
     */
    private boolean endsInRing(Operation operation) {
        return operation.kind() == Completion.Kind.SEND
                && operation.length() <= Frame.MAX_EAGER
                && !operation.wantsDelivery()
                && !requests.anyOfferedWrite()
                && !isConfirming();
    }

    private boolean isConfirming() {
        if (confirming) {
            confirming = segment.isConfirming();
        }
        return confirming;
    }

    private boolean awaitsConfirmation() {
        return isConfirming() && gate.position() < injectedUpTo;
    }

    /** Leaves a send for the hand-over to end or to repeat, as only the cut tells whether its message was taken. */
    private void leaveAtTheCut(Request request) {
        requests.written(request, ring.position());
        request.stage = Request.Stage.AT_THE_CUT;
        requireNonNull(request.operation).sourceCopied();
    }

    private boolean write(Request request) {
        Operation operation = requireNonNull(request.operation);
        if (endsInRing(operation)) {
            if (!encoder.message(operation, RequestEncoder.NO_REPLY)) {
                return false;
            }
            if (sealable) {
                doorbell.ring();
            }
            if (doorbell.sawSeal()) {
                leaveAtTheCut(request);
            } else {
                requests.release(request);
                host.complete(operation);
            }
            return true;
        }
        int type = request.type;
        if (!(type == Frame.MESSAGE
                ? encoder.message(operation, request.id)
                : encoder.request(request, operation, epoch.current()))) {
            return false;
        }
        requests.written(request, ring.position());
        if (!request.isOffer() && type != Frame.READ) {
            operation.sourceCopied();
        }
        return true;
    }

    private int writeQueued() {
        int count = 0;
        while (!queued.isEmpty() && count < BATCH && write(queued.getFirst())) {
            queued.removeFirst();
            count++;
        }
        return count;
    }

    private boolean refuse() {
        refused = true;
        activate();
        return false;
    }
}
