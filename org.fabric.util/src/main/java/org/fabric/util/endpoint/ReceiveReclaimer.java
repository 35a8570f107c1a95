package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Completion;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Transits.Transit;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Timer;
import org.jspecify.annotations.Nullable;

/**
 * Takes receives back from senders that have stalled in the middle of large messages, when others' messages wait for
 * them. The outcome is as though the waiting message had come first:
 *
 * <pre>
 *   receives      R1  R2  R3  spool
 *   before        a1  a2  a3             b1 waits
 *   after         b1  a1  a2  a3         a3 waits
 * </pre>
 *
 * The transports notice nothing: each keeps its operation, which gets other memory and another context.
 */
final class ReceiveReclaimer implements Timer {
    private static final long CHECK_NANOS = 100_000_000;
    private static final int PER_SEARCH = 64;

    /** A search visits every waiting message, so a pause this many times as long follows it. */
    private static final int PAUSE_FACTOR = 4;

    private final Inbox inbox;
    private final Operations operations;
    private final Transits transits;
    private final long spoolLimit;

    private long nextCheckNanos = System.nanoTime();
    private long nextSearchNanos = nextCheckNanos;
    private boolean anyStalled;
    private boolean searchDue;
    private long spooledBytes;
    private long reclaimed;

    ReceiveReclaimer(Inbox inbox, Operations operations, Transits transits, long spoolLimit) {
        this.inbox = inbox;
        this.operations = operations;
        this.transits = transits;
        this.spoolLimit = spoolLimit;
    }

    /** Notes that a message has begun to wait. */
    void messageWaits() {
        searchDue |= anyStalled;
    }

    /** Notes that a source's large message has taken a receive for any sender. */
    void receiveTakenBy(Source source) {
        if (isStalled(source)) {
            anyStalled = true;
            searchDue = true;
        }
    }

    /** Returns whether a message would get a receive here if it could wait for one. */
    boolean wouldServe(Source source, Envelope envelope) {
        Transit holder = anyStalled ? transits.oldestFor(source, envelope) : null;
        return holder != null && isStalled(holder.source()) && !isStalled(source) && source.waitingMessages == 0;
    }

    @Override
    public long nanosLeft(long nanoTime) {
        if (searchDue) {
            return Math.max(0, nextSearchNanos - nanoTime);
        }
        return transits.needsCheck() ? Math.max(0, nextCheckNanos - nanoTime) : Driver.FOREVER;
    }

    @Override
    public int tick(long nanoTime) {
        if (nanoTime - nextCheckNanos >= 0) {
            nextCheckNanos = nanoTime + CHECK_NANOS;
            anyStalled = transits.check();
            searchDue |= anyStalled;
        }
        if (!searchDue || nanoTime - nextSearchNanos < 0) {
            return 0;
        }
        searchDue = false;
        int served = search();
        searchDue |= served == PER_SEARCH;
        long end = System.nanoTime();
        nextSearchNanos = end + PAUSE_FACTOR * (end - nanoTime);
        return served;
    }

    void statistics(ObjLongConsumer<String> sink) {
        sink.accept("reclaimed.receives", reclaimed);
        sink.accept("reclaimed.bytes", spooledBytes);
    }

    private int search() {
        int served = 0;
        for (Unexpected message : inbox.waitingMessages(message -> holderFor(message) != null)) {
            served += served < PER_SEARCH && serve(message) ? 1 : 0;
        }
        return served;
    }

    /** Returns the transit whose receive a waiting message may take. */
    private @Nullable Transit holderFor(Unexpected message) {
        Source source = message.source;
        Transits.Sender sender = source == null ? null : source.transits;
        if (source == null || (sender != null && (sender.first != null || sender.spools > 0))) {
            return null;
        }
        Transit holder = transits.oldestFor(source, message.envelope);
        return holder != null && isStalled(holder.source()) ? holder : null;
    }

    private boolean serve(Unexpected message) {
        for (Transit holder = holderFor(message); holder != null; holder = holderFor(message)) {
            List<Operation> chain = chainFrom(holder);
            if (chain != null) {
                return inbox.isNextFor(message, holder.tag, holder.ignore) && reclaim(holder, chain, message);
            }
            transits.makeFinal(holder);
        }
        return false;
    }

    /** Returns the transfers that must each move on to the next one's receive, or null if they cannot. */
    private @Nullable List<Operation> chainFrom(Transit holder) {
        List<Operation> chain = new ArrayList<>(List.of(holder.operation()));
        for (Transit next = holder.later; next != null; next = next.later) {
            Operation moving = chain.get(chain.size() - 1);
            if (next.accepts(moving)) {
                if (next.operation().room() < moving.length || inbox.hasReceiveFor(holder.source(), moving)) {
                    return null;
                }
                chain.add(next.operation());
            }
        }
        return chain.stream().allMatch(transfer -> transfer.failure == null && Transits.filled(transfer) >= 0)
                ? chain
                : null;
    }

    private boolean reclaim(Transit holder, List<Operation> chain, Unexpected message) {
        Operation last = chain.get(chain.size() - 1);
        List<@Nullable HostBuffer> memories =
                spooledBytes == 0 || last.length <= spoolLimit - spooledBytes ? allocate(chain, message) : null;
        if (memories == null) {
            return false;
        }
        Source stalled = holder.source();
        Envelope envelope = new Envelope().set(last.isTagged(), last.tag, last.hasData(), last.data, last.length);
        Spool spool = new Spool(
                operations,
                requireNonNull(stalled.transits),
                requireNonNull(memories.get(chain.size())),
                this::release);
        spooledBytes += spool.memory.size();
        reclaimed++;

        // This holds one receive after another, from the spool's to the one that is set free.
        int flags = Operation.SERVED | Operation.ATTACHED | (envelope.tagged ? Operation.TAGGED : 0);
        Operation carried = operations.start(Completion.Kind.RECEIVE, flags, null, null);
        carried.listener = spool;
        for (int i = chain.size() - 1; i >= 0; i--) {
            move(chain.get(i), carried, memories.get(i + 1));
        }
        HostBuffer array = memories.get(0);
        if (array != null) {
            carried.useMemory(array);
        }
        transits.reassign(holder, requireNonNull(message.source));
        inbox.receiveInstead(message, carried);
        inbox.putBack(stalled, envelope, spool, last.arrival);
        return true;
    }

    /**
     * Makes the memory for the receives that allocate theirs, and for the spool behind them, before anything changes.
     * Returns null if there is none.
     */
    private static @Nullable List<@Nullable HostBuffer> allocate(List<Operation> chain, Unexpected message) {
        List<@Nullable HostBuffer> memories = new ArrayList<>();
        try {
            Operation freed = chain.get(0);
            memories.add(freed.has(Operation.ALLOCATES) ? Inbox.arrayFor(freed, message.envelope.length) : null);
            for (int i = 1; i < chain.size(); i++) {
                Operation moving = chain.get(i - 1);
                Operation receive = chain.get(i);
                if (!receive.has(Operation.ALLOCATES)) {
                    memories.add(null);
                } else {
                    memories.add(moving.allocated != null ? moving.allocated : Inbox.arrayFor(receive, moving.length));
                }
            }
            Operation last = chain.get(chain.size() - 1);
            memories.add(
                    last.allocated != null ? last.allocated : (HostBuffer) HostBuffers.INSTANCE.allocate(last.length));
            return memories;
        } catch (FabricException | OutOfMemoryError e) {
            return null;
        }
    }

    private static void move(Operation transfer, Operation receive, @Nullable HostBuffer memory) {
        if (memory != null) {
            receive.useMemory(memory);
        }
        if (memory == null || !memory.equals(transfer.allocated)) {
            receive.payload.copyFrom(transfer.payload, Transits.filled(transfer));
        }
        transfer.swapReceive(receive);
    }

    private void release(Spool spool, @Nullable Failure failure) {
        if (failure != null) {
            inbox.withdraw(spool, failure);
        }
        spooledBytes -= spool.memory.size();
        spool.memory.close();
    }

    private static boolean isStalled(Source source) {
        return source.transits != null && source.transits.isStalled();
    }
}
