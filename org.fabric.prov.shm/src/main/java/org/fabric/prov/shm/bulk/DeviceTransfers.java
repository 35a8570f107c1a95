package org.fabric.prov.shm.bulk;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.fabric.api.Completion;
import org.fabric.prov.shm.ipc.HandleLender;
import org.fabric.prov.shm.ipc.IpcChannel;
import org.fabric.prov.shm.ring.HandleTable;
import org.fabric.prov.shm.ring.ReadLoan;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.hmem.PeerCopy;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/** Takes the steps of an inbound channel's transfers that go from device to device. */
final class DeviceTransfers {
    // A device idles for about 10 µs between two batches, and no message of a batch completes before its last has
    // landed.
    private static final int BATCH_MESSAGES = 16;
    private static final long BATCH_BYTES = 256 << 20;

    private final Segment segment;
    private final IpcChannel ipc;
    private final PeerCopy copy;
    private final ReadLoan readLoan;
    private final Transfer[] batch = new Transfer[BATCH_MESSAGES];

    /** How many transfers the last batch has. */
    private int batched;

    /** How far a step has come. */
    enum Outcome {
        /** This side's device is at work, which only polling shows. */
        COPYING,
        /** The other side has yet to act, and will ring. */
        WAITING,
        /** The bytes have moved, or the payload has failed. */
        ENDED,
        /** The bytes must be streamed. */
        REFUSED
    }

    DeviceTransfers(Segment segment, IpcChannel ipc) {
        this.segment = segment;
        this.ipc = ipc;
        copy = ipc.borrower().copy();
        readLoan = new ReadLoan(segment);
    }

    /** Takes the next step of the first of some transfers. One of them may be an access, which is a read or a write. */
    Outcome step(ArrayDeque<Transfer> ready, @Nullable Transfer access) {
        Transfer transfer = ready.getFirst();
        if (transfer.stage == Transfer.Stage.READING) {
            return lend(transfer, payloadOf(transfer));
        }
        return transfer.onDevice || startBatch(ready, access) ? land(transfer, transfer == access) : Outcome.REFUSED;
    }

    /** Starts the copy of the first transfer, and if that is a message, of the messages right behind it. Returns false if it started none. */
    private boolean startBatch(ArrayDeque<Transfer> ready, @Nullable Transfer access) {
        copy.begin();
        batched = 0;
        long room = BATCH_BYTES;
        while (batched < BATCH_MESSAGES && !ready.isEmpty()) {
            Transfer next = ready.getFirst();
            room -= next.length;
            if ((batched > 0 && (room < 0 || next == access || batch[0] == access)) || !startCopy(next)) {
                break;
            }
            batch[batched++] = ready.removeFirst();
        }
        for (int i = batched - 1; i >= 0; i--) {
            ready.addFirst(batch[i]);
        }
        return batched > 0;
    }

    private boolean startCopy(Transfer transfer) {
        transfer.onDevice = transfer.triesDevice
                && transfer.stage == Transfer.Stage.COPYING
                && stands(transfer)
                && ipc.borrower().add(transfer.loan, transfer.loanOffset, payloadOf(transfer), transfer.length);
        return transfer.onDevice;
    }

    /** A write is copied at once, as it must not land after a hand-over has let its initiator repeat it. */
    private Outcome land(Transfer transfer, boolean atOnce) {
        if (atOnce) {
            copy.await();
        } else if (!copy.hasEnded()) {
            return Outcome.COPYING;
        }
        transfer.onDevice = false;
        // The driver does not say which copy of a batch has failed, so all of its messages are streamed.
        if (!stands(transfer) || (copy.failure() != null && batched > 1)) {
            return Outcome.REFUSED;
        }
        payloadOf(transfer).fail(copy.failure());
        return Outcome.ENDED;
    }

    /** Lends a read's initiator the memory, and follows what it does with it. */
    private Outcome lend(Transfer read, Payload source) {
        if (read.onDevice) {
            read.onDevice = readLoan.isWaiting();
            return read.onDevice ? Outcome.WAITING : readLoan.wasCopied() ? Outcome.ENDED : Outcome.REFUSED;
        }
        if (read.replies.hasRoom()) {
            int loan = ipc.lender().lend(source);
            if (loan == HandleTable.NONE) {
                return Outcome.REFUSED;
            }
            read.replies.lend(read.id, loan, HandleLender.offsetOf(source), readLoan.begin());
            read.onDevice = true;
        }
        return Outcome.WAITING;
    }

    /** Ends the use of a transfer's memory by either side's device. */
    void stop(Transfer transfer) {
        if (transfer.onDevice && requireNonNull(transfer.operation).kind() == Completion.Kind.READ) {
            readLoan.withdraw();
        } else if (transfer.onDevice) {
            copy.await();
        }
        transfer.onDevice = false;
    }

    private static Payload payloadOf(Transfer transfer) {
        return requireNonNull(transfer.operation).payload();
    }

    /** Memory that the sender has taken back may hold anything. */
    private boolean stands(Transfer transfer) {
        return segment.epoch() == transfer.epoch;
    }
}
