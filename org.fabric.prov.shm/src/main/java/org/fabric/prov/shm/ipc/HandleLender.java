package org.fabric.prov.shm.ipc;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.ring.HandleTable;
import org.fabric.util.hmem.DeviceAllocation;
import org.fabric.util.hmem.DeviceRange;
import org.fabric.util.hmem.DeviceStatistics;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * Lends the other end of a channel the handles of the device allocations that are sent or read from. A loan lasts until
 * its allocation is closed or its slot is needed, since opening a handle costs far more than most copies.
 *
 * <p>A buffer may close on any thread, so the monitor guards the loans and the use of the channel for recalling them.
 */
public final class HandleLender {
    /** A refusal can pass, as when a stale handle was still open on another channel, so a loan is offered again now and then. */
    private static final int USES_BEFORE_RETRY = 64;

    private final Connection connection;
    private final HandleTable table;
    private final DeviceStatistics statistics;

    /** The one that has gone unused longest comes first. */
    private final Map<DeviceAllocation, Loan> standing = new LinkedHashMap<>(16, 0.75f, true);

    /** Those whose handles the other end has yet to close. */
    private final List<Loan> recalled = new ArrayList<>();

    private final BitSet takenSlots = new BitSet();
    private int count;

    HandleLender(Connection connection, HandleTable table, DeviceStatistics statistics) {
        this.connection = connection;
        this.table = table;
        this.statistics = statistics;
    }

    /** Returns the number of the loan that holds a payload, or {@link HandleTable#NONE} if its bytes must be streamed. */
    public synchronized int lend(Payload payload) {
        DeviceRange range = payload.deviceRange();
        if (range == null) {
            return HandleTable.NONE;
        }
        Loan loan = standing.get(range.allocation());
        if (loan != null && table.isRefused(loan.number) && ++loan.refusedUses == USES_BEFORE_RETRY) {
            loan.recall();
            loan = null;
        }
        loan = loan != null ? loan : offer(range.allocation());
        if (loan == null || table.isRefused(loan.number)) {
            return HandleTable.NONE;
        }
        statistics.add(DeviceStatistics.Count.IPC_OFFERED, payload.length());
        return loan.number;
    }

    /** Returns where a payload that has been lent starts in its allocation. */
    public static long offsetOf(Payload payload) {
        return requireNonNull(payload.deviceRange()).offset() + payload.offset();
    }

    /** Ends the loans whose handles the other end has closed. */
    synchronized void collect() {
        for (int i = recalled.size() - 1; i >= 0; i--) {
            if (!table.isRecalled(recalled.get(i).number)) {
                end(recalled.remove(i));
            }
        }
    }

    /** Recalls every loan, and returns whether all are back. */
    synchronized boolean recallAll() {
        while (!standing.isEmpty()) {
            standing.values().iterator().next().recall();
        }
        collect();
        return recalled.isEmpty();
    }

    /** Must come before the socket and the segment go. The other end closes its handles when it sees that. */
    synchronized void close() {
        recallAll();
        recalled.forEach(this::end);
        recalled.clear();
    }

    private @Nullable Loan offer(DeviceAllocation allocation) {
        byte[] handle = allocation.handle(statistics);
        if (handle == null) {
            return null;
        }
        collect();
        // Recalling well before the table is full lets a slot come back before it is needed.
        if (standing.size() >= HandleTable.SLOTS * 3 / 4) {
            standing.values().iterator().next().recall();
        }
        int slot = takenSlots.nextClearBit(0);
        Loan loan = new Loan(allocation, HandleTable.number(count++, slot));
        if (slot == HandleTable.SLOTS || !allocation.lend(loan)) {
            return null;
        }
        takenSlots.set(slot);
        standing.put(allocation, loan);
        table.offer(loan.number, handle);
        return loan;
    }

    private void end(Loan loan) {
        takenSlots.clear(HandleTable.slotOf(loan.number));
        loan.allocation.returned(loan);
    }

    private final class Loan implements DeviceAllocation.Loan {
        final DeviceAllocation allocation;
        final int number;
        long recallNanos;
        int refusedUses;

        Loan(DeviceAllocation allocation, int number) {
            this.allocation = allocation;
            this.number = number;
        }

        @Override
        public void recall() {
            synchronized (HandleLender.this) {
                if (!standing.remove(allocation, this)) {
                    return;
                }
                if (table.recall(number)) {
                    recallNanos = System.nanoTime();
                    recalled.add(this);
                    connection.ringFromAnyThread();
                } else {
                    end(this);
                }
            }
        }

        /** A peer that has long left an earlier recall unanswered is not polling, and is not waited for again. */
        @Override
        public boolean check() {
            synchronized (HandleLender.this) {
                collect();
                return recalled.contains(this)
                        && System.nanoTime() - recalled.get(0).recallNanos < DeviceAllocation.PATIENCE_NANOS;
            }
        }
    }
}
