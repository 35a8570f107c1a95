package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.match.ReceiveTable;
import org.fabric.util.match.Tags;
import org.fabric.util.transfer.Pool;
import org.jspecify.annotations.Nullable;

/**
 * The receives for any sender whose large messages are still on their way, for as long as such a match can be revoked.
 *
 * <p>Revoking must leave a history in which the message simply came later. So once the application can know of a match,
 * every earlier one whose receive accepts that message is final too: otherwise that receive could get a later message
 * of the same sender.
 */
final class RevocableMatches {
    /** The checks in a row without progress after which a sender counts as stalled. */
    private static final int QUIET_CHECKS = 4;

    private final ReceiveTable<Match> untagged = new ReceiveTable<>();
    private final ReceiveTable<Match> tagged = new ReceiveTable<>();
    private final List<Sender> senders = new ArrayList<>();
    private final IdentityHashMap<SourceState, Sender> bySource = new IdentityHashMap<>();
    private final Pool<Sender> spareSenders = new Pool<>(Sender::new);
    private final ArrayDeque<Match> free = new ArrayDeque<>();
    private final ArrayDeque<Match> settling = new ArrayDeque<>();
    private long made;
    private int count;

    /** Whether some sender with matches has stalled, as of the last check or match. */
    private boolean anyStalled;

    private boolean stalledSenderMatched;

    /** One source's revocable matches, oldest first. */
    static final class Sender {
        @Nullable
        Match first;

        @Nullable
        Match last;

        /** How many of its messages have lost their receives and are not whole yet. */
        int spools;

        private @Nullable SourceState source;
        private int quietChecks;
        private long filled;

        boolean isStalled() {
            return quietChecks >= QUIET_CHECKS && !isIdle();
        }

        boolean isIdle() {
            return first == null && spools == 0;
        }

        void progressed() {
            quietChecks = 0;
        }
    }

    /** One receive. It keeps its pattern here, as the operation shows the message's tag by now. */
    final class Match implements Receive.EndListener {
        private final ReceiveTable.Entry<Match> entry = new ReceiveTable.Entry<>(this);

        @Nullable
        Match later;

        private @Nullable Match earlier;
        private @Nullable Receive receive;
        private @Nullable SourceState source;
        private @Nullable Sender sender;
        private long order;
        long tag;
        long ignore;

        Receive receive() {
            return requireNonNull(receive);
        }

        SourceState source() {
            return requireNonNull(source);
        }

        Sender sender() {
            return requireNonNull(sender);
        }

        boolean accepts(Receive message) {
            return message.isTagged() == receive().isTagged() && Tags.accepts(tag, ignore, message.tag());
        }

        @Override
        public void movedTo(Receive holder) {
            receive = holder;
        }

        @Override
        public void ended(Receive holder) {
            makeFinal(this);
        }
    }

    boolean isEmpty() {
        return count == 0;
    }

    /** Returns the oldest match whose receive accepts a message. */
    @Nullable
    Match oldestFor(SourceState source, Envelope envelope) {
        return table(envelope.isTagged()).find(source, envelope.tag());
    }

    /** Returns whether a source has no revocable match and no spool. */
    boolean isIdle(SourceState source) {
        Sender sender = bySource.get(source);
        return sender == null || sender.isIdle();
    }

    boolean isStalled(SourceState source) {
        Sender sender = bySource.get(source);
        return sender != null && sender.isStalled();
    }

    boolean anyStalled() {
        return anyStalled;
    }

    /** Returns whether a sender that has stalled has got another receive since this was last asked. */
    boolean hasStalledSenderMatched() {
        boolean matched = stalledSenderMatched;
        stalledSenderMatched = false;
        return matched;
    }

    /** Records that a receive is about to take a large message. Only a plain one for any sender can be taken back. */
    void matched(Receive receive, SourceState source, Envelope envelope, long arrival) {
        if (receive.source != null || receive.parent != null) {
            matchedForGood(source, envelope, receive.ignore);
            return;
        }
        receive.arrival = arrival;
        Match match = free.isEmpty() ? new Match() : free.removeLast();
        match.receive = receive;
        match.tag = receive.tag();
        match.ignore = receive.ignore;
        match.order = made++;
        receive.listener = match;
        table(envelope.isTagged()).post(match.entry, null, match.tag, match.ignore);
        link(match, source);
        count++;
        if (match.sender().isStalled()) {
            anyStalled = true;
            stalledSenderMatched = true;
        }
    }

    /** Records that a match's receive now has a message of another source, which must have no transits. */
    void reassign(Match match, SourceState source) {
        unlink(match);
        link(match, source);
    }

    /** Records a match, or a peek, that cannot be revoked. */
    void matchedForGood(SourceState source, Envelope envelope, long ignore) {
        if (count > 0) {
            finalizeBefore(Long.MAX_VALUE, source, envelope.isTagged(), envelope.tag(), ignore);
            settle();
        }
    }

    /** Gives up on revoking a match. */
    void makeFinal(Match match) {
        leave(match);
        settle();
    }

    /** Looks at how far each sender has come, for {@link #anyStalled}. */
    void check() {
        anyStalled = false;
        for (int i = senders.size() - 1; i >= 0; i--) {
            Sender sender = senders.get(i);
            long filled = 0;
            for (Match match = sender.first; match != null; match = match.later) {
                filled += Math.max(0, match.receive().filled());
            }
            if (sender.first != null) {
                sender.quietChecks = filled > sender.filled ? 0 : Math.min(sender.quietChecks + 1, QUIET_CHECKS);
            }
            sender.filled = filled;
            anyStalled |= sender.first != null && sender.isStalled();
            if (sender.isIdle()) {
                forget(i);
            }
        }
    }

    /** Returns whether some sender with matches has not stalled yet. */
    boolean needsCheck() {
        for (int i = 0; i < senders.size(); i++) {
            if (senders.get(i).first != null && !senders.get(i).isStalled()) {
                return true;
            }
        }
        return false;
    }

    /** Makes the matches final that one of this order and message depends on. */
    private void finalizeBefore(long order, SourceState source, boolean isTagged, long tag, long ignore) {
        ReceiveTable<Match> table = table(isTagged);
        for (Match earlier = table.find(source, tag);
                earlier != null && earlier.order < order;
                earlier = table.find(source, tag)) {
            leave(earlier);
        }
        // A receive with a mask might have taken any earlier message of this sender, had that been waiting.
        Sender sender = ignore == 0 ? null : bySource.get(source);
        while (sender != null && sender.first != null && sender.first.order < order) {
            leave(sender.first);
        }
    }

    private void leave(Match match) {
        table(match.receive().isTagged()).remove(match.entry);
        match.sender().progressed();
        unlink(match);
        match.receive().listener = null;
        count--;
        settling.addLast(match);
    }

    /** Follows each match that has become final to those that it depends on. */
    private void settle() {
        while (!settling.isEmpty()) {
            Match match = settling.removeFirst();
            Receive receive = match.receive();
            finalizeBefore(match.order, match.source(), receive.isTagged(), receive.tag(), match.ignore);
            match.receive = null;
            match.source = null;
            free.addLast(match);
        }
    }

    private void link(Match match, SourceState source) {
        Sender sender = senderOf(source);
        if (sender.isIdle()) {
            sender.progressed();
        }
        match.sender = sender;
        match.source = source;
        match.earlier = sender.last;
        if (sender.last == null) {
            sender.first = match;
        } else {
            sender.last.later = match;
        }
        sender.last = match;
    }

    private Sender senderOf(SourceState source) {
        Sender sender = bySource.get(source);
        if (sender == null) {
            sender = spareSenders.take();
            sender.source = source;
            bySource.put(source, sender);
            senders.add(sender);
        }
        return sender;
    }

    private void forget(int position) {
        Sender sender = senders.set(position, senders.get(senders.size() - 1));
        senders.remove(senders.size() - 1);
        bySource.remove(sender.source);
        sender.source = null;
        spareSenders.give(sender);
    }

    private static void unlink(Match match) {
        Sender sender = match.sender();
        if (match.earlier == null) {
            sender.first = match.later;
        } else {
            match.earlier.later = match.later;
        }
        if (match.later == null) {
            sender.last = match.earlier;
        } else {
            match.later.earlier = match.earlier;
        }
        match.earlier = null;
        match.later = null;
    }

    private ReceiveTable<Match> table(boolean isTagged) {
        return isTagged ? tagged : untagged;
    }
}
