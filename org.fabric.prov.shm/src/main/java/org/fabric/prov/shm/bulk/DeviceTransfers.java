package org.fabric.prov.shm.bulk;

import static java.util.Objects.requireNonNull;

import org.fabric.api.Completion;
import org.fabric.prov.shm.ipc.HandleLender;
import org.fabric.prov.shm.ipc.IpcChannel;
import org.fabric.prov.shm.ring.HandleTable;
import org.fabric.prov.shm.ring.ReadLoan;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.hmem.PeerCopy;
import org.fabric.util.memory.Payload;

/** Takes the steps of an inbound channel's transfers that go from device to device. */
final class DeviceTransfers {
    private final Segment segment;
    private final IpcChannel ipc;
    private final PeerCopy copy;
    private final ReadLoan readLoan;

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

    /** Takes the next step of a message, or of an access, which is a read or a write. */
    Outcome step(Transfer transfer, Payload memory, boolean access) {
        return transfer.stage == Transfer.Stage.READING ? lend(transfer, memory) : fetch(transfer, memory, access);
    }

    /** A write is copied at once, as it must not land after a hand-over has let its initiator repeat it. */
    private Outcome fetch(Transfer transfer, Payload target, boolean atOnce) {
        if (!transfer.onDevice) {
            if (!stands(transfer)
                    || !ipc.borrower().start(transfer.loan, transfer.loanOffset, target, transfer.length)) {
                return Outcome.REFUSED;
            }
            transfer.onDevice = true;
        }
        if (atOnce) {
            copy.await();
        } else if (!copy.hasEnded()) {
            return Outcome.COPYING;
        }
        transfer.onDevice = false;
        if (!stands(transfer)) {
            return Outcome.REFUSED;
        }
        target.fail(copy.failure());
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

    /** Memory that the sender has taken back may hold anything. */
    private boolean stands(Transfer transfer) {
        return segment.epoch() == transfer.epoch;
    }
}
