package org.fabric.prov.shm;

import org.fabric.util.libc.UnixSockets;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.memory.SharedPages;

/**
 * Lets one receiver map the allocated buffers that are sent from. Mapping costs more than it saves once, so a buffer is
 * lent when it is offered for the second time. Nothing waits for that: until the receiver has it, bytes go the other
 * ways.
 */
final class Lender {
    private final UnixSockets sockets;
    private final int socket;

    // For each slot: the buffer that was offered last, and its loan.
    private final long[] serials = new long[SharedPages.SLOTS];
    private final int[] numbers = new int[SharedPages.SLOTS];
    private int count;

    Lender(UnixSockets sockets, int socket) {
        this.sockets = sockets;
        this.socket = socket;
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

    private int lend(HostBuffer buffer, SharedPages pages) {
        Loan loan = new Loan(Loan.number(count, pages.slot()), buffer.address());
        if (sockets.send(socket, loan.toBytes(), pages.file()) < 0) {
            return Loan.NONE;
        }
        count++;
        return loan.number();
    }
}
