package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.fabric.util.match.Matcher;
import org.jspecify.annotations.Nullable;

/**
 * The receives for any sender whose large messages are still on their way, for as long as such a match can be revoked.
 *
 * <p>Revoking must leave a history in which the message simply came later. So once the application can know of a match,
 * every earlier one whose receive accepts that message is final too: otherwise that receive could get a later message
 * of the same sender.
 */
final class Transits {
    /** The checks in a row without progress after which a sender counts as stalled. */
    private static final int QUIET_CHECKS = 4;

    private final Matcher<Transit, Matcher.Message> untagged = new Matcher<>();
    private final Matcher<Transit, Matcher.Message> tagged = new Matcher<>();
    private final List<Sender> senders = new ArrayList<>();
    private final ArrayDeque<Transit> free = new ArrayDeque<>();
    private final ArrayDeque<Transit> settling = new ArrayDeque<>();
    private long matches;
    private int count;

    /** One source's transits, in the order of their matches. */
    static final class Sender {
        @Nullable
        Transit first;

        @Nullable
        Transit last;

        /** How many of its messages have lost their receives and are not whole yet. */
        int spools;

        private boolean listed;
        private int quietChecks;
        private long filled;

        boolean isStalled() {
            return quietChecks >= QUIET_CHECKS && (first != null || spools > 0);
        }

        void progressed() {
            quietChecks = 0;
        }
    }

    /** One receive. It keeps its pattern here, as the operation shows the message's tag by now. */
    final class Transit extends Matcher.Receive implements Operation.EndListener {
        @Nullable
        Transit later;

        private @Nullable Transit earlier;
        private @Nullable Operation operation;
        private @Nullable Source source;
        private long order;
        long tag;
        long ignore;

        Operation operation() {
            return requireNonNull(operation);
        }

        Source source() {
            return requireNonNull(source);
        }

        boolean accepts(Operation message) {
            return message.isTagged() == operation().isTagged() && Matcher.accepts(tag, ignore, message.tag);
        }

        @Override
        public void movedTo(Operation holder) {
            operation = holder;
        }

        @Override
        public void ended(Operation receive) {
            makeFinal(this);
        }
    }

    boolean isEmpty() {
        return count == 0;
    }

    /** Returns the oldest transit whose receive accepts a message. */
    @Nullable
    Transit oldestFor(Source source, Envelope envelope) {
        return matcher(envelope.tagged).findReceive(source, envelope.tag);
    }

    /** Records that a receive for any sender is about to take a large message. */
    void add(Operation receive, Source source, Envelope envelope) {
        Transit transit = free.isEmpty() ? new Transit() : free.removeLast();
        transit.operation = receive;
        transit.tag = receive.tag;
        transit.ignore = receive.ignore;
        transit.order = matches++;
        receive.listener = transit;
        receive.flags |= Operation.ATTACHED;
        matcher(envelope.tagged).post(transit, null, transit.tag, transit.ignore);
        link(transit, source);
        count++;
    }

    /** Records that a transit's receive now has a message of another source, which must have no transits. */
    void reassign(Transit transit, Source source) {
        unlink(transit);
        link(transit, source);
    }

    /** Records a match, or a peek, that cannot be revoked. */
    void matchedForGood(Source source, Envelope envelope, long ignore) {
        if (count > 0) {
            finalizeBefore(Long.MAX_VALUE, source, envelope.tagged, envelope.tag, ignore);
            settle();
        }
    }

    /** Gives up on revoking a match. */
    void makeFinal(Transit transit) {
        leave(transit);
        settle();
    }

    /** Looks at how far each sender has come. Returns whether any has stalled. */
    boolean check() {
        boolean found = false;
        for (int i = senders.size() - 1; i >= 0; i--) {
            Sender sender = senders.get(i);
            long filled = 0;
            for (Transit transit = sender.first; transit != null; transit = transit.later) {
                filled += Math.max(0, filled(transit.operation()));
            }
            sender.quietChecks = filled > sender.filled ? 0 : Math.min(sender.quietChecks + 1, QUIET_CHECKS);
            sender.filled = filled;
            found |= sender.first != null && sender.isStalled();
            if (sender.first == null) {
                sender.listed = false;
                senders.set(i, senders.get(senders.size() - 1));
                senders.remove(senders.size() - 1);
            }
        }
        return found;
    }

    /** Returns whether some sender with transits has not stalled yet. */
    boolean needsCheck() {
        for (int i = 0; i < senders.size(); i++) {
            if (senders.get(i).first != null && !senders.get(i).isStalled()) {
                return true;
            }
        }
        return false;
    }

    /** See {@link Carrier#filled}. */
    static long filled(Operation receive) {
        return receive.carrier == null ? -1 : receive.carrier.filled();
    }

    /** Makes the matches final that one of this order and message depends on. */
    private void finalizeBefore(long order, Source source, boolean isTagged, long tag, long ignore) {
        Matcher<Transit, Matcher.Message> matcher = matcher(isTagged);
        for (Transit earlier = matcher.findReceive(source, tag);
                earlier != null && earlier.order < order;
                earlier = matcher.findReceive(source, tag)) {
            leave(earlier);
        }
        // A receive with a mask might have taken any earlier message of this sender, had that been waiting.
        Sender sender = source.transits;
        while (ignore != 0 && sender != null && sender.first != null && sender.first.order < order) {
            leave(sender.first);
        }
    }

    private void leave(Transit transit) {
        matcher(transit.operation().isTagged()).remove(transit);
        requireNonNull(transit.source().transits).progressed();
        unlink(transit);
        transit.operation().listener = null;
        count--;
        settling.addLast(transit);
    }

    /** Follows each match that has become final to those that it depends on. */
    private void settle() {
        while (!settling.isEmpty()) {
            Transit transit = settling.removeFirst();
            Operation receive = transit.operation();
            finalizeBefore(transit.order, transit.source(), receive.isTagged(), receive.tag, transit.ignore);
            transit.operation = null;
            transit.source = null;
            free.addLast(transit);
        }
    }

    private void link(Transit transit, Source source) {
        if (source.transits == null) {
            source.transits = new Sender();
        }
        Sender sender = source.transits;
        if (sender.first == null && sender.spools == 0) {
            sender.progressed();
        }
        transit.source = source;
        transit.earlier = sender.last;
        if (sender.last == null) {
            sender.first = transit;
        } else {
            sender.last.later = transit;
        }
        sender.last = transit;
        if (!sender.listed) {
            sender.listed = true;
            senders.add(sender);
        }
    }

    private static void unlink(Transit transit) {
        Sender sender = requireNonNull(transit.source().transits);
        if (transit.earlier == null) {
            sender.first = transit.later;
        } else {
            transit.earlier.later = transit.later;
        }
        if (transit.later == null) {
            sender.last = transit.earlier;
        } else {
            transit.later.earlier = transit.earlier;
        }
        transit.earlier = null;
        transit.later = null;
    }

    private Matcher<Transit, Matcher.Message> matcher(boolean isTagged) {
        return isTagged ? tagged : untagged;
    }
}
