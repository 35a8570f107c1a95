package org.fabric.prov.shm.protocol;

import java.nio.ByteBuffer;
import org.fabric.prov.shm.bulk.DirectCopy;
import org.fabric.prov.shm.bulk.ImportedBuffers;
import org.fabric.prov.shm.bulk.PayloadReader;
import org.fabric.prov.shm.bulk.Transfer;
import org.fabric.prov.shm.bulk.Transfers;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.ipc.IpcChannel;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.FramePayload;
import org.fabric.prov.shm.ring.ReplyWriter;
import org.fabric.prov.shm.ring.RingReader;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.MessageBytes;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The receiving end of a channel. It serves requests strictly in turn. One that cannot be served yet stays in the ring,
 * which holds back that sender and no other.
 */
final class Inbound extends Channel {
    private static final int WHOLE_RING = Segment.REQUESTS.capacity() / Frame.HALF_LINE;

    /** Few enough that the handlers find the bytes still in the cache, and that other peers get their turn. */
    private static final int PIGGYBACKS_PER_POLL = 4;

    /** These take about as long as a round trip between near cores. */
    private static final int WATCH_LOOKS = 8;

    private final ByteBuffer memory;
    private final RingReader requests;
    private final FramePayload payload;
    private final MessageBytes piggyback;
    private final ReplyWriter replies;
    private final Transfers transfers;
    private final ImportedBuffers imported;
    private final boolean importsBuffers;
    private final int eagerBytes;
    private final InOrderReader inOrder;
    private final RequestDecoder decoder;
    private final AccessServer accesses;

    /**
     * After a quiet spell one frame is served alone: looking at the line behind it can be a miss, and it would wait for
     * that.
     */
    private int batch = BATCH;

    private boolean heldBack;
    private boolean lastChance;
    private boolean senderGone;

    /** Whether the sender takes no message for sent before it has been taken; see {@link Outbound}. */
    private boolean confirming;

    private long eager;
    private long piggybacked;
    private long messageBytes;

    Inbound(
            TransportHost host,
            Source source,
            Connection connection,
            @Nullable IpcChannel ipc,
            ChannelOptions options,
            Owner owner,
            ActiveChannels activeChannels,
            Statistics statistics,
            DirectCopy directCopy,
            ImportedBuffers imported) {
        super(host, source, connection, ipc, false, options.sealable(), owner, activeChannels, statistics);
        this.imported = imported;
        importsBuffers = options.directCopy();
        eagerBytes = options.eagerBytes();
        memory = segment.memory();
        confirming = segment.isConfirming();
        requests = new RingReader(segment, Segment.REQUESTS, doorbell);
        payload = new FramePayload(segment, Segment.REQUESTS);
        PayloadReader reader = new PayloadReader(host.engine().clock());
        piggyback = (target, position, count) -> reader.copy(payload, target, position, count);
        inOrder = new InOrderReader(segment, requests, payload, host.inOrderDelivery(source));
        replies = new ReplyWriter(segment, new RingWriter(segment, Segment.REPLIES), doorbell);
        transfers = new Transfers(
                host,
                source,
                segment,
                doorbell,
                replies,
                payloadWriter(Segment.READS),
                directCopy,
                ipc,
                statistics,
                this::activate);
        decoder = new RequestDecoder(requests, transfers.pool());
        accesses = new AccessServer(host, source, memory, requests, replies, transfers);
    }

    @Override
    boolean mayHaveWork() {
        if (!transfers.isIdle() || requests.next()) {
            return true;
        }
        if (batch > 1) {
            fallQuiet();
        }
        return false;
    }

    @Override
    int advance() {
        if (!gate.enter()) {
            Violations.unless(gate.isSealed(), "a damaged gate", gate.position());
            owner.handOver();
            return 1;
        }
        heldBack = false;
        int work = !transfers.blocksRequests() && requests.next() ? readInOrder() : 0;
        work = work > 0 ? work : serveRequests(batch);
        batch = BATCH;
        work += transfers.isIdle() ? 0 : transfers.advance();
        gate.leave(requests.position());
        if (confirming) {
            confirm(work);
        }
        return work;
    }

    /**
     * Returns whether a short message could go straight to a receive. It follows a poll that has found nothing. A watch does not check where a frame
     * starts, so there is none in the middle of a line.
     */
    boolean canWatch() {
        return batch == 1 && transfers.isIdle() && !confirming && !requests.isMidLine() && inOrder.isOpen();
    }

    /** Polls for a moment. What {@link #canWatch} has found stays true meanwhile, so a message need not wait for those checks. */
    int watch() {
        RingWriter answers = owner.answerRing();
        long header = requests.awaitHeader(WATCH_LOOKS);
        return header == 0 ? 0 : serveWatched(header, answers);
    }

    /** As in {@link #poll}, the work lies two calls down. */
    private int serveWatched(long header, @Nullable RingWriter answers) {
        return takeWatched(header, answers) ? 1 : poll();
    }

    private boolean takeWatched(long header, @Nullable RingWriter answers) {
        if (!Frame.isPlainLine(header) || !gate.enter()) {
            return false;
        }
        boolean taken = readAlone(header, answers);
        gate.leave(requests.position());
        if (taken) {
            batch = BATCH;
            served(1);
        }
        return taken;
    }

    /** Seals the channel. Its sender may have exited, so what is in the ring is taken first, whatever the limits. */
    void handOver(Handover handover) {
        if (gate.enterToSeal()) {
            doorbell.seal();
            lastChance = true;
            serveRequests(WHOLE_RING);
            gate.leaveSealed(requests.position());
        }
        salvage(handover);
        transfers.suspend(handover, connection.cookie());
    }

    @Override
    void addTo(Statistics statistics) {
        statistics.add(Statistic.RECEIVED_EAGER, eager + inOrder.messages());
        statistics.add(Statistic.RECEIVED_PIGGYBACKED, piggybacked);
        statistics.add(Statistic.BYTES_RECEIVED, messageBytes + inOrder.bytes());
    }

    @Override
    boolean isListening() {
        return true;
    }

    @Override
    boolean isHeldBack() {
        return heldBack;
    }

    @Override
    boolean isFlushed() {
        return transfers.isIdle();
    }

    @Override
    long drained() {
        return transfers.moved();
    }

    @Override
    void socketRead() {
        imported.unmapRecalled(segment);
    }

    /**
     * Takes what a sender that has gone had finished, and returns how many requests that was.
     *
     * @param force whether its messages are taken whatever the limits
     */
    int drain(boolean force) {
        heldBack = false;
        // What lies behind a cut is the sender's again.
        if (gate.isSealed()) {
            return 0;
        }
        if (!senderGone) {
            senderGone = true;
            transfers.drain();
        }
        lastChance = force && !confirming;
        return serveRequests(WHOLE_RING);
    }

    /** Returns whether no request is in the ring. A damaged one is left for the next poll to report. */
    boolean isEmpty() {
        try {
            return !requests.next();
        } catch (Violation violation) {
            return false;
        }
    }

    /** Returns whether the last {@link #drain} has left a message for lack of room, which its sender took for sent. */
    boolean hasMessagesLeft() {
        return heldBack && !confirming && requests.type() == Frame.MESSAGE;
    }

    @Override
    void failAll(Failure why) {
        gate.report(requests.position());
        transfers.failAll(why);
        imported.unmapAll();
    }

    @Override
    @Nullable
    Failure interpret(byte[] packet, @Nullable NativeFile file) {
        return imported.onPacket(packet, importsBuffers ? file : null, segment) ? null : super.interpret(packet, file);
    }

    /** Does what can wait for a poll that finds nothing. */
    private void fallQuiet() {
        batch = 1;
        gate.report(requests.position());
        RingWriter answers = owner.answerRing();
        if (answers != null) {
            answers.expectAnswer();
        }
    }

    private int readInOrder() {
        long header = requests.header();
        if (batch > 1 || !Frame.isPlainLine(header)) {
            return inOrder.read(batch);
        }
        return inOrder.isOpen() && readAlone(header, owner.answerRing()) ? 1 : 0;
    }

    /** A message that comes alone is likely to be answered. */
    private boolean readAlone(long header, @Nullable RingWriter answers) {
        boolean taken = inOrder.readLine(header);
        // A prefetch before the copy would give a near sender time to take the line back.
        if (taken && answers != null) {
            answers.prefetchLine();
        }
        return taken;
    }

    private void confirm(int work) {
        gate.report(requests.position());
        confirming = host.overdraft() > 0;
        if (!confirming) {
            segment.setConfirming(false);
        }
        if (work > 0 || !confirming) {
            doorbell.ring();
        }
    }

    /** Copies the small messages behind the cut, which their sender may not live to send again. */
    private void salvage(Handover handover) {
        requests.stopReporting();
        for (int left = WHOLE_RING; left > 0 && requests.next(); left--) {
            if (requests.type() == Frame.MESSAGE) {
                byte[] bytes =
                        payload.ofMessage(requests.at(), requests.header()).toArray();
                handover.salvage(Frame.envelope(memory, requests.at(), requests.header(), bytes.length), bytes);
            }
            requests.consume();
        }
        handover.awaitSalvaged(eager + inOrder.messages());
    }

    private int serveRequests(int limit) {
        int count = 0;
        long piggybackedBefore = piggybacked;
        heldBack = false;
        while (count < limit && !transfers.blocksRequests() && requests.next()) {
            if (!(requests.type() == Frame.MESSAGE ? message() : serveLongFrame())) {
                heldBack = true;
                break;
            }
            requests.consume();
            count++;
            if (limit <= BATCH && (transfers.fillsCache() || piggybacked - piggybackedBefore == PIGGYBACKS_PER_POLL)) {
                break;
            }
        }
        return count;
    }

    private boolean message() {
        int length = payload.ofMessage(requests.at(), requests.header()).length();
        boolean wantsReply = requests.has(Frame.WANTS_REPLY);
        if ((wantsReply && !senderGone && !replies.hasRoom())
                || !host.deliver(source, decoder.envelope(length), payload.memory(), payload.index(), lastChance)) {
            return false;
        }
        requests.count(payload);
        eager++;
        messageBytes += length;
        if (wantsReply) {
            replies.done(decoder.id(), Frame.OK);
        }
        return true;
    }

    private boolean serveLongFrame() {
        long length = requests.getLong(Frame.LENGTH);
        Violations.unless(length >= 0 && requests.length() >= Frame.LONG, "an impossible length", length);
        return requests.type() == Frame.MESSAGE_OFFER
                ? senderGone || messageOffer(length)
                : accesses.serve(length, senderGone);
    }

    private boolean messageOffer(long length) {
        Violations.unless(length > Frame.MAX_EAGER, "an offer of a small message", length);
        if (requests.has(Frame.BOUNCED) && takePiggyback(length)) {
            return true;
        }
        Transfer transfer = decoder.offered(length);
        if (host.announce(source, decoder.envelope(length), transfer)) {
            if (length <= eagerBytes) {
                host.prefetch(transfer);
            }
            messageBytes += length;
            return true;
        }
        transfers.pool().release(transfer);
        return false;
    }

    /** Gives the bytes that came with an offer to a receive, if one is waiting. */
    private boolean takePiggyback(long length) {
        requests.count(payload.ofPiggyback(requests.at(), length));
        // After a change of the epoch, the send may have been canceled.
        if (requests.getLong(Frame.EPOCH) != segment.epoch()
                || !replies.hasRoom()
                || !host.deliverIfAwaited(source, decoder.envelope(length), piggyback)) {
            return false;
        }
        piggybacked++;
        messageBytes += length;
        return replies.done(decoder.id(), Frame.OK);
    }
}
