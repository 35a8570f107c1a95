package org.fabric.core.async.receive;

import static java.util.Objects.requireNonNull;

import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.fabric.api.Buffers;
import org.fabric.api.FabricException;
import org.fabric.core.async.schedule.Operation.State;
import org.fabric.core.async.schedule.Scheduler;
import org.jspecify.annotations.Nullable;

/**
 * Decides who gets the message of an abandoned receive: one whose caller has stopped waiting, by a time-out of {@code get}
 * or an interrupt. That caller may come back to the same future, or start a new receive and forget the old one, and no
 * message may vanish either way. So the message goes to whoever asks first.
 *
 * <p>An abandoned receive is suspended: it is withdrawn, and posted again if its future is used. But it must stay posted
 * if a message has matched it, or if it is one of several that were posted ahead, which must get their messages in order.
 * Waiting for its future takes it out of these states, and ends it if it is holding.
 *
 * <pre>
 *   listening ──── a message comes ────▶ holding
 *     │    ▲                                │
 *     │    └─ its future is looked at ─┐    │ another receive takes the message
 *     │                                │    ▼
 *     └─ a new receive wants its ────▶ suspended
 *        messages or its memory
 * </pre>
 *
 * A listening receive cannot be suspended while a message is on its way into it. The new receive then becomes its
 * <i>heir</i>, and is not posted until that message has come. That keeps messages in order, and out of each other's memory.
 *
 * <p>All methods but {@link #any()} need the lock held.
 */
final class AbandonedReceives {
    // A sweep visits every holding and suspended receive, so sweeps are rarer when there are many.
    private static final long SWEEP_NANOS = 20_000_000;
    private static final long SWEEP_NANOS_EACH = 5_000;

    private final Scheduler scheduler;
    private final Buffers buffers;
    private final LongConsumer sweepAfter;

    /** The listening receives, and those that are not abandoned. */
    private final PendingReceives pending;

    /** Those that have a message, by its sender and tag. */
    private final PatternIndex<Receive> holding = new PatternIndex<>(Receive.OLDEST_FIRST);

    /** Those that have made way for another receive. They are forgotten along with their futures. */
    private final Set<Receive> suspended = Collections.newSetFromMap(new WeakHashMap<>());

    private volatile boolean any;
    private boolean sweepDue;
    private long lastSequence;

    /** Takes what calls {@link #sweep()} after a number of nanoseconds. */
    AbandonedReceives(Scheduler scheduler, Buffers buffers, LongConsumer sweepAfter) {
        this.scheduler = scheduler;
        this.buffers = buffers;
        this.sweepAfter = sweepAfter;
        pending = new PendingReceives(scheduler::unfinished);
    }

    /** Returns whether there may be any, which spares the lock for an application that abandons none. */
    boolean any() {
        return any;
    }

    /** Gives a new receive the message of an abandoned one, or else posts it. */
    void begin(Receive receive) {
        if (any) {
            // This comes first, because the holders may have all the room.
            if (claim(receive)) {
                return;
            }
            if (!scheduler.hasRoom(receive)) {
                suspendOne();
            }
        }
        scheduler.admit(receive);
        post(receive);
    }

    /** Notes that nobody waits for a receive, if that is so. */
    void add(Receive receive) {
        boolean listens = receive.state() == State.QUEUED || receive.state() == State.POSTED;
        if (!(listens || isHeir(receive)) || receive.isWanted()) {
            return;
        }
        any = true;
        setAbandonedAfter(receive, lastSequence);
        if (isHeir(receive) || !pending.isPostedAhead(receive)) {
            suspend(receive);
        }
    }

    /** Brings a receive up to date, as its future is about to be waited for or, if not {@code wanted}, looked at. */
    void resume(Receive receive, boolean wanted) {
        if (receive.isDisowned()) {
            return;
        }
        if (receive.held != null) {
            handOver(receive, receive);
        } else if (suspended.remove(receive)) {
            if (wanted) {
                receive.abandonedAfter = Receive.NOT_ABANDONED;
            }
            restart(receive);
        } else if (wanted && receive.state() != State.IDLE && receive.state() != State.ENDED) {
            reclaim(receive);
        }
        any = !pending.abandoned().isEmpty() || !holding.isEmpty() || !suspended.isEmpty();
    }

    /** Ends a receive with the message that it has taken, or holds that for whoever asks first. */
    void onMessage(Receive receive, ReceivedMessage message) {
        if (!receive.isAbandoned() || receive.isWanted()) {
            end(receive, message, null);
            return;
        }
        pending.remove(receive);
        scheduler.detain(receive);
        receive.held = receive.target == null ? message : detach(message);
        holding.add(receive, TagPattern.of(message));
        scheduleSweep();
        restartHeirs(receive);
        if (receive.held != null) {
            offer(receive, TagPattern.of(message));
        }
    }

    /** Ends a receive with a failure or, if it is holding a message, with that. */
    void fail(Receive receive, RuntimeException failure) {
        if (receive.held == null) {
            end(receive, null, failure);
        } else {
            handOver(receive, receive);
        }
    }

    /** Returns whether a receive's future may be given up without losing a message. */
    boolean withdraw(Receive receive) {
        if (receive.isSettled()) {
            return false;
        }
        receive.disowned = receive.held != null || (any && suspended.remove(receive)) || takeBack(receive);
        return receive.disowned;
    }

    /** Resumes the receives that have gained a stage. Only this finds those of {@code allOf}, which are added unseen. */
    void sweep() {
        sweepDue = false;
        Stream.concat(holding.all().stream(), suspended.stream())
                .filter(Receive::isWanted)
                .toList()
                .forEach(receive -> resume(receive, true));
        scheduleSweep();
    }

    /** Fails the suspended receives, which the scheduler does not know. */
    void close(FabricException cause) {
        List.copyOf(suspended).forEach(receive -> end(receive, null, cause));
        suspended.clear();
    }

    private void end(Receive receive, @Nullable ReceivedMessage message, @Nullable RuntimeException failure) {
        scheduler.end(receive, message, failure);
        forget(receive);
    }

    private void post(Receive receive) {
        if (any && !receive.isAbandoned() && claim(receive)) {
            return;
        }
        receive.sequence = ++lastSequence;
        scheduler.post(receive);
        pending.add(receive);
    }

    private void restart(Receive receive) {
        pending.remove(receive);
        scheduler.readmit(receive);
        try {
            post(receive);
        } catch (RuntimeException e) {
            end(receive, null, Scheduler.failureToPost(e));
        }
    }

    /**
     * Suspends the listening receives that would take a new receive's message or fill its memory. Returns whether it has
     * then given the new one a held message, or has made it an heir, for which it must have been admitted.
     */
    private boolean claim(Receive receive) {
        Receive filling = suspendAll(pending.abandonedInMemoryOf(receive), other -> true);
        Receive donor = suspendAll(
                pending.abandonedRivalsOf(receive),
                other -> (other.heirs == null || other.heirs.isEmpty()) && receive.pattern.covers(other.pattern));
        Receive holder = filling == null ? holderFor(receive) : null;
        if (holder != null && (donor == null || holder.sequence < donor.sequence)) {
            handOver(holder, receive);
            return true;
        }
        Receive awaited = filling != null ? filling : donor;
        if (awaited == null || receive.state() != State.ADMITTED) {
            return false;
        }
        makeHeir(receive, awaited);
        return true;
    }

    /** Suspends those that nobody wants. Returns the first that a message has matched instead, and that passes a test. */
    private @Nullable Receive suspendAll(List<Receive> receives, Predicate<Receive> test) {
        Receive found = null;
        for (Receive receive : receives) {
            boolean matched = !receive.isWanted() && !suspend(receive) && receive.state() == State.POSTED;
            if (matched && found == null && test.test(receive)) {
                found = receive;
            }
        }
        return found;
    }

    private void makeHeir(Receive heir, Receive donor) {
        if (donor.heirs == null) {
            donor.heirs = new LinkedHashSet<>();
        }
        donor.heirs.add(heir);
        heir.donor = donor;
        heir.sequence = ++lastSequence;
        scheduler.detain(heir);
        pending.add(heir);
    }

    /** A caller waits for an unfinished receive, which therefore has no message to spare and may take a held one. */
    private void reclaim(Receive receive) {
        if (receive.isAbandoned()) {
            setAbandonedAfter(receive, Receive.NOT_ABANDONED);
            restartHeirs(receive);
        }
        Receive holder = isHeir(receive) ? null : holderFor(receive);
        if (holder != null && takeBack(receive)) {
            handOver(holder, receive);
        }
    }

    private void setAbandonedAfter(Receive receive, long sequence) {
        pending.remove(receive);
        receive.abandonedAfter = sequence;
        pending.add(receive);
    }

    /** Gives a message that has just been held to the oldest receive that may have it, and has matched no other. */
    private void offer(Receive holder, TagPattern message) {
        Receive taker = takerAfter(0, holder, message);
        while (taker != null && !takeBack(taker)) {
            taker = takerAfter(taker.sequence, holder, message);
        }
        if (taker != null) {
            handOver(holder, taker);
        }
    }

    /** A receive that began before the holder was abandoned gets its message only if somebody waits for it. */
    private @Nullable Receive takerAfter(long sequence, Receive holder, TagPattern message) {
        Predicate<Receive> entitled = other -> other.sequence > sequence
                && (other.sequence > holder.abandonedAfter || other.isWanted())
                && other.pattern.covers(message)
                && !isHeir(other);
        return pending.firstNotAbandoned(message, entitled).orElse(null);
    }

    private @Nullable Receive holderFor(Receive receive) {
        return holding.first(
                        receive.pattern, holder -> receive.pattern.covers(TagPattern.of(requireNonNull(holder.held))))
                .orElse(null);
    }

    /** Ends a receive, which may be the holder itself, with a holder's message. */
    private void handOver(Receive holder, Receive taker) {
        ReceivedMessage message = requireNonNull(holder.held);
        holding.remove(holder);
        holder.held = null;
        if (!holder.equals(taker)) {
            scheduler.dismiss(holder);
            addSuspended(holder);
        }
        end(taker, message, null);
    }

    private void suspendOne() {
        for (Receive receive : pending.abandoned()) {
            if (suspend(receive)) {
                return;
            }
        }
    }

    private boolean suspend(Receive receive) {
        boolean takenBack = takeBack(receive);
        if (takenBack) {
            addSuspended(receive);
        }
        return takenBack;
    }

    private void addSuspended(Receive receive) {
        if (!receive.isDisowned()) {
            suspended.add(receive);
            scheduleSweep();
        }
    }

    /** Makes a receive idle, unless a message has matched it. */
    private boolean takeBack(Receive receive) {
        if (isHeir(receive)) {
            scheduler.dismiss(receive);
        } else if (!scheduler.withdraw(receive)) {
            return false;
        }
        forget(receive);
        return true;
    }

    private void forget(Receive receive) {
        pending.remove(receive);
        Receive donor = receive.donor;
        if (donor != null && donor.heirs != null) {
            donor.heirs.remove(receive);
        }
        receive.donor = null;
        restartHeirs(receive);
    }

    private void restartHeirs(Receive donor) {
        Set<Receive> heirs = donor.heirs;
        if (heirs != null) {
            donor.heirs = null;
            for (Receive heir : heirs) {
                heir.donor = null;
                restart(heir);
            }
        }
    }

    private static boolean isHeir(Receive receive) {
        return receive.donor != null;
    }

    /** Copies a message, because the caller that gave up may go on to reuse or close its memory. */
    private ReceivedMessage detach(ReceivedMessage message) {
        try {
            byte[] copy = new byte[Math.toIntExact(message.content().length())];
            return message.movedTo(buffers.wrap(copy).span());
        } catch (FabricException | ArithmeticException | OutOfMemoryError e) {
            return message;
        }
    }

    private void scheduleSweep() {
        int count = holding.all().size() + suspended.size();
        if (!sweepDue && count > 0) {
            sweepAfter.accept(SWEEP_NANOS + count * SWEEP_NANOS_EACH);
            sweepDue = true;
        }
    }
}
