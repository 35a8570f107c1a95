package org.fabric.core.async;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.fabric.api.Buffers;
import org.fabric.api.Completion;
import org.fabric.api.FabricException;
import org.fabric.api.Span;
import org.fabric.core.async.Task.Stage;
import org.jspecify.annotations.Nullable;

/**
 * The receives whose callers have stopped waiting, by a time-out of {@code get} or an interrupt. A caller may come back
 * to the same future, or post a new receive and forget the old one, and no message may vanish either way. So an
 * abandoned receive stays posted, but its message goes to whoever asks first.
 *
 * <pre>
 *   STARTED ── message ──▶ HOLDING ── its future is used ──▶ ENDED
 *    │   ▲                    │
 *    │   └ its future is used │ another receive takes the message
 *    │               │        ▼
 *    └ another receive ──▶ SUSPENDED
 * </pre>
 *
 * Methods that are not documented as taking the scheduler's lock need it held.
 */
final class AbandonedReceives {
    private static final long POLL_NANOS = 20_000_000;
    private static final long POLL_NANOS_EACH = 5_000;

    private final Scheduler scheduler;
    private final Buffers buffers;

    /** Those that may yet take a message, by what they accept. */
    private final PatternIndex posted = new PatternIndex();

    /** Those that hold one, by what it is. */
    private final PatternIndex holding = new PatternIndex();

    private final Set<Receive> suspended = Collections.newSetFromMap(new WeakHashMap<>());

    /** Spares the lock for an application that never abandons a receive. */
    private volatile boolean any;

    private boolean polling;
    private long lastOrder;

    AbandonedReceives(Scheduler scheduler, Buffers buffers) {
        this.scheduler = scheduler;
        this.buffers = buffers;
    }

    /** Notes that nobody waits for a receive, if that is so. Returns false if it has ended. It takes the lock. */
    boolean add(Receive receive) {
        scheduler.locked(() -> {
            boolean active = receive.stage == Stage.WAITING
                    || receive.stage == Stage.STARTED
                    || receive.stage == Stage.INHERITING;
            if (active && !receive.isWanted()) {
                receive.abandonedAfter = lastOrder;
                posted.add(receive, receive.pattern);
                any = true;
            }
        });
        return receive.stage != Stage.ENDED;
    }

    /**
     * Brings a receive's future up to date, as a caller is about to use it. It takes the lock.
     *
     * @param wanted whether the caller will wait or add a stage, and does not only look
     */
    void resume(Receive receive, boolean wanted) {
        if (any) {
            scheduler.locked(() -> resumeLocked(receive, wanted));
        }
    }

    /** Tries {@link #claim} for a new receive, as holders may have all the room in its lane. It takes the lock. */
    boolean claimAtOnce(Receive receive) {
        if (any) {
            scheduler.locked(() -> claim(receive));
        }
        return receive.stage == Stage.ENDED;
    }

    /**
     * Gives a receive that is about to begin the message that an abandoned one has, or is getting, and suspends those
     * that would take its next. Returns false if it must begin after all.
     */
    boolean claim(Receive receive) {
        receive.order = ++lastOrder;
        if (!any || receive.abandonedAfter >= 0) {
            return false;
        }
        List<Receive> matched = new ArrayList<>();
        for (Receive other : posted.overlapping(receive.pattern)) {
            if (!other.isWanted() && !suspend(other)) {
                matched.add(other);
            }
        }
        Receive donor = matched.stream()
                .filter(other -> other.partner == null && receive.pattern.covers(other.pattern))
                .findFirst()
                .orElse(null);
        Receive holder = holderFor(receive);
        if (holder != null && (donor == null || holder.order < donor.order)) {
            scheduler.leave(receive, Stage.ENDED);
            handOver(holder, receive);
            return true;
        }
        if (donor != null && receive.stage == Stage.ADMITTED) {
            receive.stage = Stage.INHERITING;
            receive.partner = donor;
            donor.partner = receive;
            return true;
        }
        return false;
    }

    /** Suspends the receive that was abandoned first, so that its room in the lane is free. */
    void makeRoom() {
        posted.stream().findFirst().ifPresent(this::suspend);
    }

    /** Takes the end of a receive's operation. Returns false if that is simply the end of its future. */
    boolean keep(Receive receive, Completion completion) {
        Receive heir = receive.partner;
        Arrival arrival = receive.abandonedAfter < 0 || receive.isWanted() ? null : receive.arrivalOf(completion);
        if (arrival != null) {
            posted.remove(receive);
            receive.stage = Stage.HOLDING;
            receive.held = receive.target == null ? arrival : detach(arrival);
            holding.add(receive, Pattern.of(arrival));
            poll();
        } else {
            scheduler.leave(receive, Stage.ENDED);
        }
        if (heir != null) {
            part(heir);
            scheduler.restart(heir);
        }
        if (arrival != null && receive.stage == Stage.HOLDING) {
            offer(receive, Pattern.of(arrival));
        }
        return arrival != null;
    }

    /** Lets go of a receive that leaves its lane. */
    void forget(Receive receive) {
        part(receive);
        if (any) {
            posted.remove(receive);
            holding.remove(receive);
            receive.held = null;
        }
    }

    /** Ends the future of every receive that has no operation left to end it. */
    void close(FabricException cause) {
        holding.stream().toList().forEach(this::release);
        List.copyOf(suspended).forEach(receive -> {
            receive.stage = Stage.ENDED;
            scheduler.afterwards(() -> receive.fail(cause));
        });
        suspended.clear();
    }

    private void resumeLocked(Receive receive, boolean wanted) {
        if (receive.isDisowned()) {
            return;
        }
        if (wanted) {
            receive.abandonedAfter = -1;
            posted.remove(receive);
            // Its heir would wait for a message that is no longer to spare.
            Receive heir = receive.stage == Stage.STARTED ? receive.partner : null;
            if (heir != null) {
                part(heir);
                scheduler.restart(heir);
            }
        }
        switch (receive.stage) {
            case HOLDING -> release(receive);
            case SUSPENDED -> {
                suspended.remove(receive);
                scheduler.readmit(receive);
                if (!wanted) {
                    posted.add(receive, receive.pattern);
                }
                scheduler.restart(receive);
            }
            case WAITING, STARTED -> {
                Receive holder = wanted ? holderFor(receive) : null;
                if (holder != null && scheduler.takeBack(receive, Stage.ENDED)) {
                    handOver(holder, receive);
                }
            }
            default -> {}
        }
        any = !posted.isEmpty() || !holding.isEmpty() || !suspended.isEmpty();
    }

    /** A receive that began before the holder was abandoned gets its message only if somebody waits for it. */
    private void offer(Receive holder, Pattern message) {
        for (Task<?> task : scheduler.tasks()) {
            if (task instanceof Receive other
                    && other.abandonedAfter < 0
                    && other.pattern.covers(message)
                    && (other.order > holder.abandonedAfter || other.isWanted())
                    && other.stage != Stage.INHERITING
                    && scheduler.takeBack(other, Stage.ENDED)) {
                handOver(holder, other);
                return;
            }
        }
    }

    private @Nullable Receive holderFor(Receive receive) {
        return holding.overlapping(receive.pattern).stream()
                .filter(holder -> receive.pattern.covers(Pattern.of(requireNonNull(holder.held))))
                .findFirst()
                .orElse(null);
    }

    private void handOver(Receive holder, Receive receive) {
        Arrival arrival = requireNonNull(holder.held);
        scheduler.leave(holder, Stage.SUSPENDED);
        suspended.add(holder);
        poll();
        scheduler.afterwards(() -> receive.adopt(arrival));
    }

    private void release(Receive holder) {
        Arrival arrival = requireNonNull(holder.held);
        scheduler.leave(holder, Stage.ENDED);
        scheduler.afterwards(() -> holder.adopt(arrival));
    }

    private boolean suspend(Receive receive) {
        boolean takenBack = scheduler.takeBack(receive, Stage.SUSPENDED);
        if (takenBack) {
            suspended.add(receive);
            poll();
        }
        return takenBack;
    }

    private static void part(Receive receive) {
        Receive partner = receive.partner;
        if (partner != null) {
            partner.partner = null;
            receive.partner = null;
        }
    }

    /** The caller that gave up may go on to reuse or close its memory. */
    private Arrival detach(Arrival arrival) {
        try {
            Span content = arrival.content();
            return arrival.in(Receive.copy(
                    content,
                    buffers.wrap(new byte[Math.toIntExact(content.length())]).span()));
        } catch (FabricException | ArithmeticException | OutOfMemoryError e) {
            return arrival;
        }
    }

    /** {@code allOf} and {@code anyOf} depend on a future without calling it, so only polling finds them. */
    private void poll() {
        int count = holding.size() + suspended.size();
        if (!polling && count > 0) {
            polling = true;
            CompletableFuture.delayedExecutor(POLL_NANOS + count * POLL_NANOS_EACH, TimeUnit.NANOSECONDS, Runnable::run)
                    .execute(() -> scheduler.locked(this::resumeWanted));
        }
    }

    private void resumeWanted() {
        polling = false;
        Stream.concat(holding.stream(), suspended.stream())
                .filter(Receive::isWanted)
                .toList()
                .forEach(receive -> resumeLocked(receive, true));
        poll();
    }
}
