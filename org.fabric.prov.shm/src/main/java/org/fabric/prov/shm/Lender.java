package org.fabric.prov.shm;

import org.fabric.util.libc.UnixSockets;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.memory.SharedPages;
import org.jspecify.annotations.Nullable;

/**
 * Lets one receiver map, for reading, the allocated buffers that are sent from. Mapping costs more than it saves once, so
 * a buffer is lent when it is offered for the second time. Nothing waits for that: until the receiver has it, bytes go
 * the other ways.
 *
 * <p>A buffer may close on any thread, so the monitor guards the loans and the use of the channel for recalling them.
 */
final class Lender implements SharedPages.Lender {
    private final UnixSockets sockets;
    private final int socket;
    private final Segment segment;

    // For each slot: the buffer that was offered last, and its loan.
    private final long[] serials = new long[SharedPages.SLOTS];
    private final int[] numbers = new int[SharedPages.SLOTS];
    private final @Nullable SharedPages[] lent = new SharedPages[SharedPages.SLOTS];
    private int count;

    Lender(UnixSockets sockets, int socket, Segment segment) {
        this.sockets = sockets;
        this.socket = socket;
        this.segment = segment;
    }

    /** Returns the number of the loan that holds a payload which is about to be offered, or {@link Loan#NONE}. */
    int loanOf(Payload payload) {
        SharedPages pages = payload.rangeCount() == 1 ? payload.buffer(0).shared() : null;
        if (pages == null) {
            return Loan.NONE;
        }
        int slot = pages.slot();
        if (serials[slot] != pages.serial()) {
            serials[slot] = pages.serial();
            numbers[slot] = Loan.NONE;
        } else if (numbers[slot] == Loan.NONE) {
            numbers[slot] = lend(payload.buffer(0), pages);
        }
        return numbers[slot];
    }

    @Override
    public synchronized void recall(SharedPages pages) {
        if (pages.equals(lent[pages.slot()])) {
            lent[pages.slot()] = null;
            segment.setLoan(pages.slot(), Loan.RECALLED);
            Doorbell.knock(socket);
        }
    }

    /** Must come before the socket and the segment go. */
    synchronized void close() {
        for (int slot = 0; slot < lent.length; slot++) {
            SharedPages pages = lent[slot];
            if (pages != null) {
                pages.forget(this);
                lent[slot] = null;
            }
        }
    }

    /** A slot's last loan must have come back, or a receiver that is paused could pin closed buffers without end. */
    private synchronized int lend(HostBuffer buffer, SharedPages pages) {
        int slot = pages.slot();
        if (segment.loan(slot) != Loan.NONE || !pages.lendBy(this)) {
            return Loan.NONE;
        }
        Loan loan = new Loan(Loan.number(count, slot), buffer.address());
        segment.setLoan(slot, loan.number());
        if (sockets.send(socket, loan.toBytes(), pages.file()) < 0) {
            segment.setLoan(slot, Loan.NONE);
            pages.forget(this);
            return Loan.NONE;
        }
        lent[slot] = pages;
        count++;
        return loan.number();
    }
}
