package org.fabric.group.transport;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.ObjIntConsumer;
import org.fabric.api.Buffers;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.RdmEndpoint;

/**
 * Turns what one rank notices into the same error at every rank that it concerns.
 *
 * <ul>
 *   <li>Each rank <i>watches</i> the next one that has not left, so a death is noticed even if nobody waits for the
 *       dead rank. A rank that leaves in good order says goodbye to its watchers.
 *   <li>A rank that cannot be reached is first a <i>suspect</i>. It may have left because another has died, and then
 *       that news is on its way and names the real cause.
 *   <li>Each rank passes news on once: to the ranks that it has been in contact with, and to those whose distance is a
 *       power of two.
 *   <li>A rank that has waited long for another in a sub-group asks whether that one has closed the sub-group.
 * </ul>
 */
final class FailureDetector implements Mailbox.Listener {
    private static final long GRACE_NANOS = 500_000_000;

    private final Roster roster;
    private final Mailbox mailbox;
    private final Drains drains;
    private final int self;

    private final Map<Integer, Communicator> open = new HashMap<>();
    private final Map<Integer, Notice> gone = new HashMap<>();
    private final Set<Integer> watchers = new HashSet<>();
    private final Map<Integer, Suspicion> suspects = new LinkedHashMap<>();
    private final List<Suspicion> closures = new ArrayList<>();
    private int contexts;
    private boolean leaving;

    private int watched;
    private Watch watch = Watch.PROMISED;
    private long silentSinceNanos;

    /**
     * <pre>
     *   ASKED ──▶ PROMISED ──▶ LEAVING
     *     ▲ └────────┴────────────┴──▶ SILENT ──▶ OVER, if no other rank is left
     *     └───────── the next rank ──────┘
     * </pre>
     *
     * Only a rank that falls silent while PROMISED is a suspect. The first one has promised by joining.
     */
    private enum Watch {
        ASKED,
        PROMISED,
        LEAVING,
        SILENT,
        OVER
    }

    private record Suspicion(long sinceNanos, Notice notice) {
        Suspicion(Notice notice) {
            this(System.nanoTime(), notice);
        }

        boolean isDue() {
            return System.nanoTime() - sinceNanos >= GRACE_NANOS;
        }
    }

    FailureDetector(RdmEndpoint endpoint, Buffers buffers, Roster roster) {
        this.roster = roster;
        mailbox = new Mailbox(endpoint, buffers, roster, this);
        drains = new Drains(endpoint, buffers);
        self = roster.self();
        watched = (self + 1) % roster.size();
    }

    synchronized void start() {
        mailbox.open();
        if (watched == self) {
            watch = Watch.OVER;
        } else {
            watchers.add(Math.floorMod(self - 1, roster.size()));
            mailbox.watch(watched);
        }
    }

    /** Makes a communicator with a context that this rank has never used. */
    synchronized Communicator open(IntFunction<Communicator> factory) {
        if (contexts > Tags.MAX_CONTEXT) {
            throw new FabricException(
                    ErrorCode.NO_SPACE, "this rank has made " + contexts + " groups, the most it can");
        }
        Communicator communicator = factory.apply(contexts);
        open.put(contexts++, communicator);
        return communicator;
    }

    /** Applies the news that came before a communicator knew its members. */
    synchronized void catchUp(Communicator communicator) {
        gone.values().forEach(notice -> failIfMember(communicator, notice));
    }

    synchronized void close(Communicator communicator) {
        open.remove(communicator.context());
    }

    synchronized List<Communicator> communicators() {
        return List.copyOf(open.values());
    }

    /** Returns whether every other rank has left or died. */
    synchronized boolean isAlone() {
        return watch == Watch.OVER;
    }

    synchronized void suspect(int rank, String cause) {
        String reason = rank == watched && watch == Watch.LEAVING
                ? "rank %d has left the job".formatted(rank)
                : "rank %d has died, left or cannot be reached (rank %d reports: %s)".formatted(rank, self, cause);
        suspects.putIfAbsent(
                rank, new Suspicion(new Notice(Notice.Kind.GONE, self, rank, ErrorCode.PEER_GONE, reason)));
    }

    /** Fails a group here and at its other ranks, unless it has failed already. */
    synchronized void revoke(Communicator communicator, ErrorCode code, String reason) {
        if (!fail(communicator, code, reason)) {
            return;
        }
        Members members = communicator.members();
        for (int rank = 0; rank < members.size(); rank++) {
            if (isNeighbor(rank - members.self(), members.size(), members.jobRank(rank))) {
                tellOfFailure(members, rank, code, reason);
            }
        }
    }

    void tellOfFailure(Members members, int rank, ErrorCode code, String reason) {
        mailbox.send(members.jobRank(rank), new Notice(Notice.Kind.REVOKE, self, members.context(rank), code, reason));
    }

    void inquire(Communicator communicator, int rank) {
        Members members = communicator.members();
        mailbox.send(
                members.jobRank(rank),
                Notice.of(Notice.Kind.INQUIRE, self, members.context(rank)),
                () -> communicator.noteAbsent(rank));
    }

    synchronized void sayGoodbye() {
        leaving = true;
        watchers.forEach(rank -> mailbox.send(rank, Notice.of(Notice.Kind.GOODBYE, self, self)));
    }

    /** Tries again what was refused, and returns whether all notices have arrived or failed. */
    boolean flush() {
        mailbox.flush();
        return !mailbox.hasUnsent();
    }

    synchronized void tick() {
        mailbox.flush();
        drains.tick();
        suspects.values().stream().filter(Suspicion::isDue).toList().forEach(due -> declare(due.notice));
        for (Suspicion due : closures.stream().filter(Suspicion::isDue).toList()) {
            closures.remove(due);
            withGroupOf(due.notice, this::revokeIfAwaited);
        }
        if (watch == Watch.SILENT && System.nanoTime() - silentSinceNanos >= GRACE_NANOS) {
            watchNext();
        }
    }

    @Override
    public synchronized void onNotice(Notice notice) {
        int sender = notice.sender();
        switch (notice.kind()) {
            case WATCH -> {
                watchers.add(sender);
                mailbox.send(sender, Notice.of(leaving ? Notice.Kind.GOODBYE : Notice.Kind.WATCHED, self, self));
            }
            case WATCHED -> {
                if (sender == watched && watch == Watch.ASKED) {
                    watch = Watch.PROMISED;
                }
            }
            case GOODBYE -> onGoodbye(sender);
            case GONE -> declare(notice);
            case REVOKE, INQUIRE -> onContextNotice(notice);
            case CLOSED -> {
                closures.add(new Suspicion(notice));
                withGroupOf(notice, Communicator::noteAbsent);
            }
        }
    }

    @Override
    public synchronized void onSilence(int rank, String cause) {
        if (watch == Watch.ASKED) {
            // It may have left before it was asked. Many may have, so the next one is tried at once.
            watchNext();
            return;
        }
        if (watch == Watch.PROMISED) {
            suspect(rank, cause);
        }
        watch = Watch.SILENT;
        silentSinceNanos = System.nanoTime();
    }

    private void onGoodbye(int sender) {
        // An operation that has failed with that rank suspects it again.
        suspects.remove(sender);
        if (sender == watched && watch != Watch.SILENT && watch != Watch.OVER) {
            watch = Watch.LEAVING;
        }
    }

    private void onContextNotice(Notice notice) {
        int context = notice.subject();
        Communicator communicator = open.get(context);
        if (communicator != null) {
            if (notice.kind() == Notice.Kind.REVOKE) {
                revoke(communicator, notice.code(), notice.reason());
            }
        } else if (context >= 0 && context < contexts) {
            if (notice.kind() == Notice.Kind.INQUIRE) {
                mailbox.send(notice.sender(), Notice.of(Notice.Kind.CLOSED, self, context));
            } else {
                // Not before the sender knows of the failure, or a send that is dropped would pass for a success.
                drains.drain(context);
            }
        }
    }

    /** Gives an action this rank's side of the group that a notice calls closed, and the sender's rank in it. */
    private void withGroupOf(Notice closed, ObjIntConsumer<Communicator> action) {
        for (Communicator communicator : communicators()) {
            int rank = communicator.members().rankOf(closed.sender());
            if (rank >= 0 && communicator.members().context(rank) == closed.subject()) {
                action.accept(communicator, rank);
            }
        }
    }

    private void revokeIfAwaited(Communicator communicator, int rank) {
        if (communicator.isWaitingFor(rank)) {
            revoke(communicator, ErrorCode.PEER_GONE, communicator.members().describe(rank) + " has closed the group");
        }
    }

    private void watchNext() {
        watched = (watched + 1) % roster.size();
        if (watched == self) {
            watch = Watch.OVER;
            return;
        }
        watch = Watch.ASKED;
        mailbox.send(watched, Notice.of(Notice.Kind.WATCH, self, watched));
        mailbox.watch(watched);
    }

    private void declare(Notice news) {
        Notice notice = new Notice(Notice.Kind.GONE, self, news.subject(), news.code(), news.reason());
        suspects.remove(notice.subject());
        if (notice.subject() < 0 || notice.subject() >= roster.size() || gone.containsKey(notice.subject())) {
            return;
        }
        gone.put(notice.subject(), notice);
        for (int rank = 0; rank < roster.size(); rank++) {
            if (isNeighbor(rank - self, roster.size(), rank)) {
                mailbox.send(rank, notice);
            }
        }
        open.values().forEach(communicator -> failIfMember(communicator, notice));
    }

    private boolean isNeighbor(int difference, int size, int jobRank) {
        return difference != 0
                && (roster.isInContact(jobRank)
                        || Integer.bitCount(Math.floorMod(difference, size)) == 1
                        || Integer.bitCount(Math.floorMod(-difference, size)) == 1);
    }

    private void failIfMember(Communicator communicator, Notice notice) {
        int rank = communicator.members().rankOf(notice.subject());
        if (rank >= 0) {
            String here = rank == notice.subject() ? "" : "; it is rank " + rank + " of this group";
            fail(communicator, notice.code(), notice.reason() + here);
        }
    }

    /** The failure must be visible before the drain takes a message, or a receive could take the next in its place. */
    private boolean fail(Communicator communicator, ErrorCode code, String reason) {
        boolean first = communicator.fail(new FabricException(code, reason));
        drains.drain(communicator.context());
        return first;
    }
}
