package org.fabric.prov.shm;

import java.nio.ByteBuffer;
import java.util.concurrent.Semaphore;
import org.fabric.api.FabricException;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.Payload;
import org.fabric.util.memory.SharedPages;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The buffers that one sender has lent, mapped here. A transfer from one of them is one plain copy. */
final class Borrower {
    private static final Logger LOG = LoggerFactory.getLogger(Borrower.class);

    /** The kernel limits the mappings of a process, and channels need theirs more. */
    private static final Semaphore MAPPINGS = new Semaphore(4096);

    private final @Nullable Borrowed[] slots = new Borrowed[SharedPages.SLOTS];

    private boolean anyLoan;

    private record Borrowed(Loan loan, long address, ByteBuffer view) {}

    /** Maps a buffer if that is safe and possible. Without a file, it only ends the earlier loan. */
    void accept(Loan loan, @Nullable NativeFile file) {
        int slot = Loan.slotOf(loan.number());
        giveBack(slot);
        anyLoan = true;
        long size = file != null && file.cannotShrink() ? file.size() : 0;
        if (file == null || size == 0 || size > SharedPages.MAX_SIZE || !MAPPINGS.tryAcquire()) {
            return;
        }
        try {
            long address = Pages.mapReadOnly(file, size);
            slots[slot] = new Borrowed(loan, address, Pages.view(address, (int) size));
        } catch (FabricException e) {
            MAPPINGS.release();
            LOG.debug("A peer's buffer is not mapped: {}", e.getMessage());
        }
    }

    /** Copies the next bytes of a transfer, or returns false if they are in no buffer that is mapped. */
    boolean copy(Transfer transfer, Payload target, int length) {
        Borrowed borrowed = find(transfer);
        if (borrowed == null) {
            return false;
        }
        long offset = transfer.senderAddress - borrowed.loan().address();
        Violation.unless(
                offset >= 0 && transfer.length <= borrowed.view().capacity() - offset,
                "an offer outside the buffer that it lent",
                offset);
        target.copyFrom(transfer.done, borrowed.view(), (int) (offset + transfer.done), length);
        return true;
    }

    /** Unmaps the buffers that their owner has closed, which frees their memory. */
    void giveBackRecalled(Segment segment) {
        for (int slot = 0; anyLoan && slot < slots.length; slot++) {
            if (segment.loan(slot) == Loan.RECALLED) {
                giveBack(slot);
                segment.setLoan(slot, Loan.NONE);
            }
        }
    }

    boolean has(Transfer transfer) {
        return find(transfer) != null;
    }

    void giveAllBack() {
        for (int slot = 0; slot < slots.length; slot++) {
            giveBack(slot);
        }
    }

    private @Nullable Borrowed find(Transfer transfer) {
        Borrowed borrowed = transfer.loan == Loan.NONE ? null : slots[Loan.slotOf(transfer.loan)];
        return borrowed != null && borrowed.loan().number() == transfer.loan ? borrowed : null;
    }

    private void giveBack(int slot) {
        Borrowed borrowed = slots[slot];
        if (borrowed != null) {
            slots[slot] = null;
            Pages.unmap(borrowed.address(), borrowed.view().capacity());
            MAPPINGS.release();
        }
    }
}
