package org.fabric.prov.shm.bulk;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.fabric.prov.shm.ipc.IpcChannel;
import org.fabric.prov.shm.ring.Doorbell;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.ReplyWriter;
import org.fabric.prov.shm.ring.RingWriter;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.jspecify.annotations.Nullable;

/** Moves the large transfers of one inbound channel, a bounded piece at a time. */
public final class Transfers {
    private static final int BYTES_PER_POLL = 1 << 20;
    private static final int HEAP_BYTES_PER_POLL = 128 << 10;

    private final TransportHost host;
    private final Source source;
    private final Segment segment;
    private final Runnable activate;
    private final Statistics statistics;
    private final ReplyWriter replies;
    private final DirectCopy directCopy;
    private final @Nullable DeviceTransfers devices;
    private final PieceReader pieces;
    private final ReadResponder reads;
    private final CopySelectors selectors;
    private final TransferPool pool;

    /** Those whose next step is ours. */
    private final ArrayDeque<Transfer> ready = new ArrayDeque<>();

    /** The write or read that later requests must not overtake. */
    private @Nullable Transfer access;

    /** How many are ready or streaming. */
    private int started;

    private long budget;

    /** The bytes of the transfers into arrays that have begun since the last copy, and that need nothing of their sender. */
    private long bytesForHeap;

    /** The bytes that were copied directly. */
    private long copied;

    /** Takes what has the channel polled again. */
    public Transfers(
            TransportHost host,
            Source source,
            Segment segment,
            Doorbell doorbell,
            ReplyWriter replies,
            PayloadWriter readPayloads,
            DirectCopy directCopy,
            @Nullable IpcChannel ipc,
            Statistics statistics,
            Runnable activate) {
        this.host = host;
        this.source = source;
        this.segment = segment;
        this.replies = replies;
        this.directCopy = directCopy;
        devices = ipc == null ? null : new DeviceTransfers(segment, ipc);
        this.statistics = statistics;
        this.activate = activate;
        ReplyWriter readReplies = new ReplyWriter(segment, readPayloads.ring(), doorbell);
        pool = new TransferPool(this, replies, readReplies);
        reads = new ReadResponder(segment, readPayloads, doorbell);
        pieces = new PieceReader(segment, doorbell, host.engine().clock(), new PieceListener());
        selectors = new CopySelectors(host.engine().clock());
    }

    public boolean isIdle() {
        return started == 0;
    }

    public boolean blocksRequests() {
        return access != null;
    }

    /**
     * Returns whether this poll had better match no more messages. A receive that allocates has just zeroed its array, which
     * should be filled and handled while it is still in the cache.
     */
    public boolean fillsCache() {
        return bytesForHeap >= HEAP_BYTES_PER_POLL;
    }

    public long moved() {
        return copied + reads.bytes() + pieces.bytes();
    }

    public TransferPool pool() {
        return pool;
    }

    public void startWrite(Transfer transfer, Admission admission) {
        startAccess(transfer, admission, Transfer.Stage.COPYING);
    }

    public void startRead(Transfer transfer, Admission admission) {
        startAccess(transfer, admission, Transfer.Stage.READING);
    }

    void begin(Transfer transfer, Operation operation, Transfer.Stage stage) {
        transfer.operation = operation;
        transfer.length = operation.length();
        transfer.done = 0;
        transfer.byChoice = false;
        transfer.triesDevice &= devices != null && transfer.length > 0;
        selectors.begin(transfer, !transfer.equals(access) && transfer.length > 0 && directCopy.isByKernel(transfer));
        bytesForHeap += directCopy.isMappedToHeap(transfer) ? transfer.length : 0;
        operation.carriedBy(transfer);
        schedule(transfer, stage);
    }

    void answer(Transfer transfer, int status) {
        transfer.status = status;
        schedule(transfer, Transfer.Stage.ANSWERING);
    }

    /** Pieces that are on their way are still taken, and dropped. */
    void abandon(Transfer transfer, Failure why) {
        if (transfer == access) {
            transfer.status = Frame.status(Denial.after(why));
        }
        if (transfer.stage != Transfer.Stage.STREAMING) {
            transfer.stage = Transfer.Stage.ANSWERING;
        }
        end(transfer, why);
        activate.run();
    }

    /** Only a transfer that must be streamed waits for its sender, and so can have stalled. */
    boolean holdBack(Transfer transfer, boolean hold) {
        transfer.held = hold && transfer.stage == Transfer.Stage.STREAMING && !transfer.byChoice;
        activate.run();
        return transfer.held == hold;
    }

    public int advance() {
        int work = pieces.read();
        if (pieces.isStreamingByChoice()) {
            if (pieces.hasStalled(work > 0)) {
                takeOver(requireNonNull(pieces.first()));
            }
            // No doorbell rings for a stall, so a waiter must not sleep.
            work++;
        }
        bytesForHeap = 0;
        budget = BYTES_PER_POLL;
        while (!ready.isEmpty() && budget > 0 && step(ready.getFirst())) {
            work++;
        }
        return work;
    }

    /** Takes what a sender that has gone has left in the ring. */
    public void drain() {
        pieces.drain();
        // What was sent behind a finished write still stands, and behind a read too, since that changes nothing.
        if (access != null && access.stage == Transfer.Stage.ANSWERING) {
            end(access, null);
        } else if (access != null && access.stage == Transfer.Stage.READING) {
            access = null;
        }
    }

    /** Leaves the unfinished messages to be resumed. An unfinished access is dropped, and its initiator repeats it. */
    public void suspend(Handover handover, long firstTicket) {
        for (Transfer transfer : pool.all()) {
            stopDevice(transfer);
            if (transfer != access && (transfer.stage == Transfer.Stage.ANNOUNCED || transfer.operation != null)) {
                handover.suspend(firstTicket + transfer.id, transfer.announced, transfer, transfer.operation);
                transfer.operation = null;
            }
        }
    }

    public void failAll(Failure why) {
        for (Transfer transfer : pool.all()) {
            host.withdraw(transfer, why);
            end(transfer, why);
        }
    }

    private void startAccess(Transfer transfer, Admission admission, Transfer.Stage stage) {
        if (admission instanceof Denial denial) {
            answer(transfer, Frame.status(denial));
        } else {
            access = transfer;
            begin(transfer, (Operation) admission, stage);
        }
    }

    private void schedule(Transfer transfer, Transfer.Stage stage) {
        started += transfer.stage == Transfer.Stage.ANNOUNCED ? 1 : 0;
        transfer.stage = stage;
        ready.addLast(transfer);
        activate.run();
    }

    /** Takes the next step of the oldest ready transfer, unless the reply ring is full. */
    private boolean step(Transfer transfer) {
        if (transfer.triesDevice && transfer.stage != Transfer.Stage.ANSWERING) {
            return stepOnDevice(transfer);
        }
        return switch (transfer.stage) {
            case COPYING -> fetch(transfer, requireNonNull(transfer.operation));
            case READING -> read(transfer, requireNonNull(transfer.operation));
            case PULLING -> pull(transfer);
            default -> answerFirst();
        };
    }

    private boolean stepOnDevice(Transfer transfer) {
        switch (requireNonNull(devices).step(ready, access)) {
            case COPYING -> budget = 0;
            case REFUSED -> transfer.triesDevice = false;
            case ENDED -> {
                copied += transfer.length;
                finish(transfer);
                answerFirst();
            }
            case WAITING -> {
                return false;
            }
        }
        return true;
    }

    private void stopDevice(Transfer transfer) {
        if (devices != null) {
            devices.stop(transfer);
        }
    }

    /** The two ways never overlap, or neither could be timed. Behind what must be streamed, a take-over would come too late. */
    private boolean fetch(Transfer transfer, Operation operation) {
        if (selectors.streams(transfer) && pieces.areAllByChoice()) {
            transfer.byChoice = true;
            return pull(transfer);
        }
        transfer.byChoice = false;
        if (pieces.isStreamingByChoice()) {
            return false;
        }
        if (access == null) {
            copy(transfer, operation);
        } else {
            segment.setWriting(true);
            copy(transfer, operation);
            segment.setWriting(false);
        }
        return true;
    }

    private boolean pull(Transfer transfer) {
        if (!replies.pull(transfer.id, transfer.length)) {
            return false;
        }
        transfer.stage = Transfer.Stage.STREAMING;
        pieces.add(ready.removeFirst());
        return true;
    }

    /** A message that the kernel can copy must not come to depend on its sender's polling. */
    private void takeOver(Transfer transfer) {
        int rest = (int) (transfer.length - transfer.done);
        if (transfer.operation == null || directCopy.copy(transfer, transfer.operation.payload(), rest)) {
            copied += rest;
            statistics.add(Statistic.RECEIVED_DIRECT, transfer.operation == null ? 0 : 1);
            answerStreamed(pieces.dropFirst());
        } else {
            transfer.byChoice = false;
            transfer.timed = false;
        }
    }

    /** Its sender waits for the reply, which therefore goes ahead of the other ready transfers. */
    private void answerStreamed(Transfer transfer) {
        finish(transfer);
        ready.addFirst(transfer);
        answerFirst();
    }

    private void copy(Transfer transfer, Operation operation) {
        copied += directCopy.copyTogether(ready, BYTES_PER_POLL);
        int length = (int) Math.min(transfer.length - transfer.done, BYTES_PER_POLL);
        if (length > 0 && !directCopy.copy(transfer, operation.payload(), length)) {
            transfer.done = 0;
            transfer.timed = false;
            transfer.stage = Transfer.Stage.PULLING;
            return;
        }
        transfer.done += length;
        copied += length;
        if (transfer.done < transfer.length) {
            segment.setCopied(copied);
            budget = 0;
            return;
        }
        statistics.add(Statistic.RECEIVED_DIRECT, transfer.length > 0 ? 1 : 0);
        finish(transfer);
        // The sender waits for this reply, so it goes out before the budget can end the poll.
        answerFirst();
        budget -= Math.min(transfer.length, BYTES_PER_POLL);
    }

    /** An access ends together with its reply, so that a sender which finds no reply can start it again. */
    private boolean answerFirst() {
        Transfer transfer = ready.getFirst();
        if (!transfer.replies.done(transfer.id, transfer.status)) {
            return false;
        }
        end(transfer, null);
        pool.release(ready.removeFirst());
        started--;
        return true;
    }

    private boolean read(Transfer transfer, Operation operation) {
        int length = reads.sendPiece(transfer, operation.payload());
        if (length == RingWriter.FULL) {
            return false;
        }
        budget -= length;
        if (transfer.done == transfer.length || operation.payload().hasFailed()) {
            finish(transfer);
        }
        return true;
    }

    private void finish(Transfer transfer) {
        transfer.stage = Transfer.Stage.ANSWERING;
        selectors.end(transfer);
        if (transfer != access) {
            end(transfer, null);
        } else if (requireNonNull(transfer.operation).payload().hasFailed()) {
            transfer.status = Frame.status(Denial.OUT_OF_RANGE);
        }
    }

    private void end(Transfer transfer, @Nullable Failure failure) {
        stopDevice(transfer);
        Operation operation = transfer.operation;
        transfer.operation = null;
        transfer.held = false;
        if (transfer == access) {
            access = null;
        }
        if (operation != null && failure == null) {
            host.complete(operation);
        } else if (operation != null) {
            host.fail(operation, requireNonNull(failure));
        }
    }

    private final class PieceListener implements PieceReader.Listener {
        @Override
        public void streamed(Transfer transfer) {
            statistics.add(Statistic.RECEIVED_STREAMED, 1);
            answerStreamed(transfer);
        }

        @Override
        public void aborted(Transfer transfer) {
            end(transfer, Failure.canceled(source + " closed the buffer that it was sending from, or lost its memory"));
            schedule(transfer, Transfer.Stage.ANSWERING);
        }
    }
}
