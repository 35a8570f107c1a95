package org.fabric.prov.shm.protocol;

import java.nio.ByteBuffer;
import org.fabric.prov.shm.bulk.DirectCopy;
import org.fabric.prov.shm.bulk.Export;
import org.fabric.prov.shm.bulk.ImportedBuffers;
import org.fabric.prov.shm.bulk.Transfer;
import org.fabric.prov.shm.bulk.Transfers;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.ipc.IpcChannel;
import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.ReplyWriter;
import org.fabric.prov.shm.ring.RingReader;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.memory.Atomic;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The receiving end of a channel. It serves requests strictly in turn. One that cannot be served yet stays in the ring,
 * which holds back that sender and no other.
 */
final class Inbound extends Channel {
    private static final int WHOLE_RING = Segment.REQUESTS.capacity() / Frame.LINE;

    private final ByteBuffer memory;
    private final RingReader requests;
    private final BounceBuffer bounce;
    private final ReplyWriter replies;
    private final Transfers transfers;
    private final ImportedBuffers imported;
    private final boolean importsBuffers;
    private final int eagerBytes;
    private final SmallMessageReader smallMessages;
    private final Envelope envelope = new Envelope();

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
        requests = new RingReader(memory, Segment.REQUESTS, doorbell);
        bounce = segment.bounceBuffer(Segment.REQUESTS);
        smallMessages = new SmallMessageReader(memory, requests, host.inOrderDelivery(source));
        replies = new ReplyWriter(segment, Segment.REPLIES, doorbell);
        transfers = new Transfers(
                host,
                source,
                segment,
                doorbell,
                replies,
                copier(Segment.READS),
                directCopy,
                ipc,
                statistics,
                this::activate);
    }

    @Override
    boolean mayHaveWork() {
        if (!transfers.isIdle() || requests.next()) {
            return true;
        }
        if (batch > 1) {
            batch = 1;
            gate.report(requests.position());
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
        int work = !transfers.blocksRequests() && requests.next() ? smallMessages.read(batch) : 0;
        work = work > 0 ? work : serveRequests(batch);
        batch = BATCH;
        work += transfers.isIdle() ? 0 : transfers.advance();
        gate.leave(requests.position());
        if (confirming) {
            confirm(work);
        }
        return work;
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
        statistics.add(Statistic.RECEIVED_EAGER, eager + smallMessages.messages());
        statistics.add(Statistic.BYTES_RECEIVED, messageBytes + smallMessages.bytes());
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
                byte[] bytes = Frame.message(bounce, requests.position(), requests.header());
                handover.salvage(Frame.envelope(memory, requests.at(), requests.header()), bytes);
            }
            requests.consume();
        }
        handover.awaitSalvaged(eager + smallMessages.messages());
    }

    private int serveRequests(int limit) {
        int count = 0;
        heldBack = false;
        while (count < limit && !transfers.blocksRequests() && requests.next()) {
            if (!(requests.type() == Frame.MESSAGE ? message() : serveLongFrame())) {
                heldBack = true;
                break;
            }
            requests.consume();
            count++;
            if (limit <= BATCH && transfers.fillsCache()) {
                break;
            }
        }
        return count;
    }

    private boolean message() {
        int start = Frame.startInFrame(requests.length());
        int length = requests.length() - start;
        if (length > Frame.MAX_EAGER) {
            throw Violations.of("an oversized message", length);
        }
        boolean wantsReply = requests.has(Frame.WANTS_REPLY);
        int index = bounce.indexOf(requests.flags(), requests.position()) + start;
        if ((wantsReply && !canReply())
                || !host.deliver(source, envelope(length), bounce.memoryOf(requests.flags()), index, lastChance)) {
            return false;
        }
        eager++;
        messageBytes += length;
        if (wantsReply) {
            replies.done(id(), Frame.OK);
        }
        return true;
    }

    private boolean serveLongFrame() {
        long length = requests.getLong(Frame.LENGTH);
        Violations.unless(length >= 0 && requests.length() >= Frame.LONG, "an impossible length", length);
        return switch (requests.type()) {
            case Frame.MESSAGE_OFFER -> senderGone || messageOffer(length);
            case Frame.WRITE -> write(length);
            case Frame.WRITE_OFFER -> !senderGone && writeOffer(length);
            case Frame.READ -> senderGone || read(length);
            case Frame.ATOMIC -> atomic(length);
            default -> throw Violations.of("an unknown type of request", requests.type());
        };
    }

    private boolean messageOffer(long length) {
        Violations.unless(length > Frame.MAX_EAGER, "an offer of a small message", length);
        Transfer transfer = offered(length);
        if (host.announce(source, envelope(length), transfer)) {
            if (length <= eagerBytes) {
                host.prefetch(transfer);
            }
            messageBytes += length;
            return true;
        }
        transfers.pool().release(transfer);
        return false;
    }

    private boolean write(long length) {
        Violations.unless(length == requests.length() - Frame.LONG, "a write of the wrong length", length);
        if (!canReply() || !canReport()) {
            return false;
        }
        Admission admission = admitWrite(length);
        if (admission instanceof Operation write) {
            write.payload().copyFrom(0, memory, requests.at() + Frame.LONG, (int) length);
            admission = end(write);
        }
        replies.done(id(), status(admission));
        return true;
    }

    private boolean writeOffer(long length) {
        if (!canReport()) {
            return false;
        }
        transfers.startWrite(offered(length), admitWrite(length));
        return true;
    }

    private boolean read(long length) {
        transfers.startRead(
                transfers.pool().takeRead(id(), requests.has(Frame.ON_DEVICE)),
                host.admitRead(requests.getLong(Frame.KEY), requests.getLong(Frame.REGION_ADDRESS), length));
        return true;
    }

    private boolean atomic(long length) {
        Atomic atomic = Frame.atomic(requests.getInt(Frame.ATOMIC_OP));
        boolean whole = length > 0
                && length <= Frame.MAX_ATOMIC
                && length % atomic.type().size() == 0;
        Violations.unless(
                whole && requests.length() == Frame.LONG + length * (atomic.compares() ? 2 : 1),
                "an atomic of the wrong length",
                length);
        boolean fetches = requests.has(Frame.FETCHES);
        int resultAt = replies.claimResult(fetches ? (int) length : 0);
        if (resultAt == RingWriter.FULL && !senderGone) {
            return false;
        }
        Admission admission = host.admitAtomic(
                requests.getLong(Frame.KEY), requests.getLong(Frame.REGION_ADDRESS), length, atomic, fetches);
        int fetched = 0;
        if (admission instanceof Operation target) {
            fetched = fetches && !senderGone ? (int) length : 0;
            atomic.apply(target.payload(), memory, requests.at() + Frame.LONG, fetched > 0 ? memory : null, resultAt);
            admission = end(target);
        }
        replies.done(id(), status(admission), fetched);
        return true;
    }

    /** Ends an access that has been served, and returns a denial in its place if its memory has failed. */
    private Admission end(Operation access) {
        boolean failed = access.payload().hasFailed();
        host.complete(access);
        return failed ? Denial.OUT_OF_RANGE : access;
    }

    private Admission admitWrite(long length) {
        return host.admitWrite(
                source, requests.getLong(Frame.KEY), requests.getLong(Frame.REGION_ADDRESS), envelope(length));
    }

    private Transfer offered(long length) {
        if (requests.has(Frame.ON_DEVICE)) {
            return transfers
                    .pool()
                    .take(id(), 0, Export.NONE, requests.getLong(Frame.EPOCH), length)
                    .inLoan(requests.getInt(Frame.LOAN), requests.getLong(Frame.LOAN_OFFSET));
        }
        return transfers
                .pool()
                .take(
                        id(),
                        requests.getLong(Frame.SENDER_ADDRESS),
                        requests.getInt(Frame.EXPORT),
                        requests.getLong(Frame.EPOCH),
                        length);
    }

    private Envelope envelope(long length) {
        boolean hasData = requests.has(Frame.HAS_DATA);
        return envelope.set(
                requests.has(Frame.TAGGED),
                requests.getLong(Frame.TAG),
                hasData,
                hasData ? requests.getLong(Frame.DATA) : 0,
                length);
    }

    private int id() {
        return requests.getInt(Frame.ID);
    }

    private boolean canReply() {
        return senderGone || replies.hasRoom();
    }

    private boolean canReport() {
        return senderGone || !requests.has(Frame.HAS_DATA) || !host.isQueueFull();
    }

    private static int status(Admission admission) {
        return admission instanceof Denial denial ? Frame.status(denial) : Frame.OK;
    }
}
