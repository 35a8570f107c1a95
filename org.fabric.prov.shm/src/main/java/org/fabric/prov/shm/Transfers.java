package org.fabric.prov.shm;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.fabric.util.endpoint.Admission;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.jspecify.annotations.Nullable;

/** Moves the large transfers of one inbound channel, a bounded piece at a time. */
final class Transfers {
    private static final int BYTES_PER_POLL = 1 << 20;

    private final Inbound channel;
    private final TransportHost host;
    private final Statistics statistics;
    private final Replies replies;
    private final Replies readReplies;
    private final DirectCopy directCopy;
    private final RingReader bulk;

    private final List<Transfer> all = new ArrayList<>();
    private final ArrayDeque<Transfer> free = new ArrayDeque<>();

    /** Those whose next step is ours. */
    private final ArrayDeque<Transfer> ready = new ArrayDeque<>();

    /** Those that were pulled, in the order in which their pieces come. */
    private final ArrayDeque<Transfer> streaming = new ArrayDeque<>();

    /** The write or read that later requests must not overtake. */
    private @Nullable Transfer access;

    /** How many are ready or streaming. */
    private int started;

    private long budget;

    /** The bytes that were copied directly, and those that went through a ring. */
    private long copied;

    private long streamed;

    Transfers(Inbound channel, Replies replies, DirectCopy directCopy) {
        this.channel = channel;
        this.replies = replies;
        this.directCopy = directCopy;
        host = channel.host;
        readReplies = new Replies(channel.segment, Segment.READS, channel.doorbell);
        statistics = channel.transport.statistics;
        bulk = new RingReader(channel.segment.memory, Segment.BULK, channel.doorbell);
    }

    boolean isIdle() {
        return started == 0;
    }

    boolean blocksRequests() {
        return access != null;
    }

    long moved() {
        return copied + streamed;
    }

    Transfer take(int id, long senderAddress, int loan, long epoch) {
        Violation.unless(id >= 0 && id < Frame.MAX_IDS, "an impossible id", id);
        Transfer transfer = free.pollLast();
        if (transfer == null) {
            Violation.unless(all.size() < Frame.MAX_IDS, "too many open requests", all.size());
            transfer = new Transfer(this, replies);
            all.add(transfer);
        }
        transfer.stage = Transfer.Stage.ANNOUNCED;
        transfer.id = id;
        transfer.senderAddress = senderAddress;
        transfer.loan = loan;
        transfer.epoch = epoch;
        transfer.status = Frame.OK;
        transfer.replies = replies;
        return transfer;
    }

    Transfer takeRead(int id) {
        Transfer transfer = take(id, 0, Loan.NONE, 0);
        transfer.replies = readReplies;
        return transfer;
    }

    void release(Transfer transfer) {
        transfer.stage = Transfer.Stage.FREE;
        free.addLast(transfer);
    }

    void startWrite(Transfer transfer, Admission admission) {
        startAccess(transfer, admission, Transfer.Stage.COPYING);
    }

    void startRead(Transfer transfer, Admission admission) {
        startAccess(transfer, admission, Transfer.Stage.READING);
    }

    void begin(Transfer transfer, Operation operation, Transfer.Stage stage) {
        transfer.operation = operation;
        transfer.length = operation.length();
        transfer.done = 0;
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
            transfer.status = Frame.status(Denial.UNKNOWN_KEY);
        }
        if (transfer.stage != Transfer.Stage.STREAMING) {
            transfer.stage = Transfer.Stage.ANSWERING;
        }
        end(transfer, why);
        channel.activate();
    }

    int advance() {
        int work = takePieces();
        budget = BYTES_PER_POLL;
        while (!ready.isEmpty() && budget > 0 && step(ready.getFirst())) {
            work++;
        }
        return work;
    }

    void drain() {
        int batches = Segment.BULK.capacity() / Frame.LINE / Channel.BATCH;
        while (batches > 0 && takePieces() > 0) {
            batches--;
        }
        // What was sent behind a finished write still stands, and behind a read too, since that changes nothing.
        if (access != null && access.stage == Transfer.Stage.ANSWERING) {
            end(access, null);
        } else if (access != null && access.stage == Transfer.Stage.READING) {
            access = null;
        }
    }

    /** Leaves the unfinished messages to be resumed. An unfinished access is dropped, and its initiator repeats it. */
    void suspend(Handover handover, long firstTicket) {
        for (Transfer transfer : all) {
            if (transfer != access && (transfer.stage == Transfer.Stage.ANNOUNCED || transfer.operation != null)) {
                handover.suspend(firstTicket + transfer.id, transfer.announced, transfer, transfer.operation);
                transfer.operation = null;
            }
        }
    }

    void failAll(Failure why) {
        for (Transfer transfer : all) {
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
        channel.activate();
    }

    /** Takes the next step of the oldest ready transfer, unless the reply ring is full. */
    private boolean step(Transfer transfer) {
        switch (transfer.stage) {
            case COPYING -> copy(transfer, requireNonNull(transfer.operation));
            case READING -> {
                return read(transfer, requireNonNull(transfer.operation));
            }
            case PULLING -> {
                if (!replies.pull(transfer.id, transfer.length)) {
                    return false;
                }
                transfer.stage = Transfer.Stage.STREAMING;
                streaming.addLast(ready.removeFirst());
            }
            default -> {
                return answerFirst();
            }
        }
        return true;
    }

    private void copy(Transfer transfer, Operation operation) {
        directCopy.copyTogether(ready, BYTES_PER_POLL);
        int length = (int) Math.min(transfer.length - transfer.done, BYTES_PER_POLL);
        if (length > 0 && !directCopy.copy(transfer, operation.payload(), length)) {
            transfer.done = 0;
            transfer.stage = Transfer.Stage.PULLING;
            return;
        }
        transfer.done += length;
        copied += length;
        if (transfer.done < transfer.length) {
            channel.segment.setCopied(copied);
            budget = 0;
            return;
        }
        statistics.receivedDirect += transfer.length > 0 ? 1 : 0;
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
        release(ready.removeFirst());
        started--;
        return true;
    }

    private boolean read(Transfer transfer, Operation operation) {
        int length = (int) Math.min(transfer.length - transfer.done, Frame.MAX_PIECE);
        if (length > 0 && !readReplies.readPiece(transfer.id, operation.payload(), transfer.done, length)) {
            return false;
        }
        transfer.done += length;
        streamed += length;
        budget -= length;
        if (operation.payload().hasFailed()) {
            transfer.status = Frame.status(Denial.OUT_OF_RANGE);
            finish(transfer);
        } else if (transfer.done == transfer.length) {
            finish(transfer);
        }
        return true;
    }

    private int takePieces() {
        int count = 0;
        for (; count < Channel.BATCH && !streaming.isEmpty() && bulk.next(); count++) {
            Transfer transfer = streaming.getFirst();
            if (bulk.type() == Frame.ABORT) {
                end(
                        transfer,
                        Failure.canceled(channel.link.source
                                + " closed the buffer that it was sending from, or lost its memory"));
                schedule(streaming.removeFirst(), Transfer.Stage.ANSWERING);
            } else {
                takePiece(transfer);
            }
            bulk.consume();
        }
        return count;
    }

    private void takePiece(Transfer transfer) {
        int length = bulk.length() - Frame.LONG;
        Violation.unless(
                bulk.type() == Frame.PIECE && length > 0 && length <= transfer.length - transfer.done,
                "bytes that were not pulled",
                length);
        if (transfer.operation != null) {
            transfer.operation
                    .payload()
                    .copyFrom(transfer.done, channel.segment.memory, bulk.at() + Frame.LONG, length);
        }
        transfer.done += length;
        streamed += length;
        if (transfer.done == transfer.length) {
            statistics.receivedStreamed++;
            finish(transfer);
            ready.addLast(streaming.removeFirst());
        }
    }

    private void finish(Transfer transfer) {
        transfer.stage = Transfer.Stage.ANSWERING;
        if (transfer != access) {
            end(transfer, null);
        }
    }

    private void end(Transfer transfer, @Nullable Failure failure) {
        Operation operation = transfer.operation;
        transfer.operation = null;
        if (transfer == access) {
            access = null;
        }
        if (operation != null && failure == null) {
            host.complete(operation);
        } else if (operation != null) {
            host.fail(operation, requireNonNull(failure));
        }
    }
}
