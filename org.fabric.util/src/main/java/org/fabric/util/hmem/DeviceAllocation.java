package org.fabric.util.hmem;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.fabric.api.DeviceRuntime.Allocation;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One allocation of device memory, and its loans to other processes. Freeing memory that another process has open is
 * undefined, so the loans are recalled when its last buffer closes:
 *
 * <pre>
 *   IN_USE ── its last buffer closes ──▶ RETIRED ── its last loan is back ──▶ FREED
 * </pre>
 *
 * Any thread may call it. It never calls a {@link Loan} while it holds its monitor.
 */
public final class DeviceAllocation {
    private static final Logger LOG = LoggerFactory.getLogger(DeviceAllocation.class);

    /** How long a close waits for peers, where the owner may free the memory as soon as that has returned. */
    public static final long PATIENCE_NANOS = 1_000_000_000;

    private static final long LOOK_NANOS = 50_000;

    final DeviceMemory memory;

    /** How many buffers lie in it. Its table guards this. */
    int buffers;

    private final Allocation facts;

    /** The address that its id was given for. */
    private final long foundAt;

    private final boolean owned;
    private final Set<Loan> loans = new HashSet<>();
    private State state = State.IN_USE;
    private byte @Nullable [] handle;
    private boolean hasNoHandle;

    /** How many threads are looking at its loans, and will free it themselves. */
    private int attendants;

    /** Held while it is being freed, so that whoever needs the room can wait for that. */
    private final Object freeing = new Object();

    private enum State {
        IN_USE,
        RETIRED,
        FREED
    }

    /** Another process's leave to open the allocation. Its holder calls {@link #returned} when that has ended. */
    public interface Loan {
        /** Asks the other process to close its handle. */
        void recall();

        /** Looks whether the loan has ended, and returns whether it is still worth waiting for. */
        boolean check();
    }

    DeviceAllocation(DeviceMemory memory, Allocation facts, long foundAt, boolean owned) {
        this.foundAt = foundAt;
        this.memory = memory;
        this.facts = facts;
        this.owned = owned;
    }

    /** Returns its IPC handle, or null if it has none or is no longer in use. */
    public synchronized byte @Nullable [] handle(DeviceStatistics statistics) {
        if (handle == null && !hasNoHandle && state == State.IN_USE) {
            try {
                checkFixed();
                handle = memory.runtime.exportHandle(facts);
                memory.allocations.exported(handle, this);
            } catch (FabricException e) {
                hasNoHandle = true;
                statistics.refused("an IPC handle", e);
            }
        }
        return state == State.IN_USE ? handle : null;
    }

    /** Returns false if it is no longer in use. */
    public synchronized boolean lend(Loan loan) {
        return state == State.IN_USE && loans.add(loan);
    }

    /** Ends a loan. The caller may be making progress, and freeing may wait for kernels, so another thread does that. */
    public void returned(Loan loan) {
        synchronized (this) {
            loans.remove(loan);
            if (attendants > 0 || !isUnused()) {
                return;
            }
        }
        if (owned) {
            freeInBackground();
        } else {
            free();
        }
    }

    int device() {
        return facts.device();
    }

    long base() {
        return facts.base();
    }

    long size() {
        return facts.size();
    }

    long id() {
        return facts.id();
    }

    /** Throws unless others than the driver may reach its pages. */
    void checkFixed() {
        if (facts.managed()) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, "the memory is managed, or is mapped in several pieces");
        }
    }

    boolean isOwned() {
        return owned;
    }

    /** Returns whether buffers lie in it. That stays so while the caller holds its monitor. */
    synchronized boolean isInUse() {
        return state == State.IN_USE;
    }

    /** Returns false if the library that owns it has freed it. */
    boolean exists() {
        try {
            return owned || memory.runtime.allocationIdAt(foundAt) == facts.id();
        } catch (FabricException e) {
            return false;
        }
    }

    void retire() {
        synchronized (this) {
            state = state == State.IN_USE ? State.RETIRED : state;
        }
        attend(loan -> {
            loan.recall();
            return false;
        });
    }

    /** Returns whether any loan is still worth waiting for. */
    boolean checkLoans() {
        return attend(Loan::check);
    }

    /** Gives peers some time to close their handles. One that does not poll must not hold this process up for ever. */
    void awaitLoans() {
        long start = System.nanoTime();
        while (checkLoans() && System.nanoTime() - start < PATIENCE_NANOS) {
            LockSupport.parkNanos(LOOK_NANOS);
        }
    }

    /** Frees it, whoever may have it open. */
    void free() {
        synchronized (freeing) {
            try {
                if (markFreed() && owned) {
                    memory.runtime.free(facts.device(), facts.base());
                }
            } catch (FabricException e) {
                LOG.warn("cannot free {} bytes of device memory: {}", facts.size(), e.getMessage());
            }
            memory.allocations.forget(this, handle);
        }
    }

    /** Visits each loan, frees the memory if none is left, and returns whether any visit has answered true. */
    private boolean attend(Predicate<Loan> visit) {
        boolean any = false;
        for (Loan loan : beginAttending()) {
            any |= visit.test(loan);
        }
        if (endAttending()) {
            free();
        }
        return any;
    }

    private void freeInBackground() {
        try {
            Thread thread = new Thread(this::free, "fabric-device-free");
            thread.setDaemon(true);
            thread.start();
        } catch (OutOfMemoryError e) {
            free();
        }
    }

    private synchronized List<Loan> beginAttending() {
        attendants++;
        return List.copyOf(loans);
    }

    private synchronized boolean endAttending() {
        attendants--;
        return isUnused();
    }

    private synchronized boolean markFreed() {
        boolean first = state != State.FREED;
        state = State.FREED;
        return first;
    }

    private synchronized boolean isUnused() {
        return state != State.IN_USE && loans.isEmpty();
    }
}
