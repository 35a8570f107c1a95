package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.util.match.Matcher;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.HostBuffers;
import org.jspecify.annotations.Nullable;

/** Where messages and receives meet, whichever comes first and by whichever transport. */
final class Inbox {
    private final Matcher<Operation, Unexpected> untagged = new Matcher<>();
    private final Matcher<Operation, Unexpected> tagged = new Matcher<>();
    private final Transits transits = new Transits();
    private final WaitingMessages waiting;
    private final Operations operations;
    private final MultiReceives multiReceives;
    private final boolean namesSenders;

    final ReceiveReclaimer reclaimer;

    Inbox(Operations operations, Sources sources, Rights rights, Bindings bindings, long unexpectedLimit) {
        this.operations = operations;
        waiting = new WaitingMessages(untagged, tagged, sources, unexpectedLimit);
        multiReceives = new MultiReceives(operations, bindings);
        reclaimer = new ReceiveReclaimer(this, operations, transits, unexpectedLimit);
        namesSenders = rights.has(Rights.SOURCE);
    }

    /** See {@link TransportHost#deliver}. */
    boolean deliver(Source source, Envelope envelope, ByteBuffer bytes, int index, boolean force) {
        Matcher<Operation, Unexpected> matcher = matcher(envelope.tagged);
        Operation receive = matcher.findReceive(source, envelope.tag);
        long length = envelope.length;
        if (receive == null
                || receive.has(Operation.MULTI | Operation.ALLOCATES)
                || length > receive.payload.length()
                || !transits.isEmpty()) {
            return deliverOtherwise(source, envelope, bytes, index, force);
        }
        // The copy needs the longest chain of loads, and any store ahead of it would hold that up.
        receive.payload.copyFrom(0, bytes, index, (int) length);
        unpost(matcher, receive);
        describe(receive, source, envelope);
        operations.end(receive);
        return true;
    }

    /** Takes a message that is unexpected or too long, or whose receive needs more than a copy. */
    private boolean deliverOtherwise(Source source, Envelope envelope, ByteBuffer bytes, int index, boolean force) {
        if (!force && isHeldBack(source, envelope)) {
            return false;
        }
        Operation receive = takeReceive(source, envelope);
        if (receive != null) {
            transits.matchedForGood(source, envelope, receive.ignore);
            match(receive, source, envelope);
            fill(receive, bytes, index);
            return true;
        }
        if (!force && !mayWait(source, envelope, (int) envelope.length)) {
            return false;
        }
        waiting.add(source, envelope, bytes, index);
        reclaimer.messageWaits();
        return true;
    }

    /** See {@link TransportHost#announce}. */
    boolean announce(Source source, Envelope envelope, Rendezvous rendezvous, boolean force) {
        if (!force && isHeldBack(source, envelope)) {
            return false;
        }
        if (startIfExpected(source, envelope, rendezvous, waiting.nextArrival())) {
            return true;
        }
        if (!force && !mayWait(source, envelope, 0)) {
            return false;
        }
        waiting.add(source, envelope, rendezvous);
        reclaimer.messageWaits();
        return true;
    }

    /** Takes a message again that has lost its receive. */
    void putBack(Source source, Envelope envelope, Rendezvous rendezvous, long arrival) {
        if (!startIfExpected(source, envelope, rendezvous, arrival)) {
            waiting.putBack(source, envelope, rendezvous, arrival);
        }
    }

    /** See {@link TransportHost#isAtLimit}. */
    boolean isAtLimit() {
        return !waiting.pool.hasRoom(0);
    }

    /** See {@link TransportHost#canOverdraw}. */
    boolean canOverdraw() {
        return !operations.isReceiveQueueFull() && waiting.pool.canOverdraw();
    }

    /** See {@link TransportHost#canOverdrawForAnswer}. */
    boolean canOverdrawForAnswer() {
        return !operations.isReceiveQueueFull() && waiting.pool.canOverdrawTwice();
    }

    /** See {@link TransportHost#wouldTake}. */
    boolean wouldTake(Source source, Envelope envelope) {
        return matcher(envelope.tagged).findReceive(source, envelope.tag) != null
                ? !isHeldBack(source, envelope)
                : mayWait(source, envelope, (int) envelope.length);
    }

    /** See {@link TransportHost#overdraft}. */
    long overdraft() {
        return waiting.pool.overdraft();
    }

    /** See {@link TransportHost#withdraw}. */
    void withdraw(Rendezvous rendezvous, Failure why) {
        Unexpected message = rendezvous.waiting;
        if (message == null) {
            return;
        }
        rendezvous.waiting = null;
        message.rendezvous = null;
        if (message.claimed) {
            message.failure = why;
        } else {
            waiting.free(waiting.take(message));
        }
    }

    /** Gives a new receive the waiting messages that it accepts, and posts it if it wants more. */
    void post(Operation receive) {
        boolean isTagged = receive.isTagged();
        Source source = receive.source;
        for (Unexpected message = waiting.find(isTagged, source, receive.tag, receive.ignore);
                message != null;
                message = waiting.find(isTagged, source, receive.tag, receive.ignore)) {
            if (!receive.has(Operation.MULTI)) {
                if (provideMemory(receive, message.envelope.length)) {
                    matchWaiting(waiting.take(message), receive);
                }
                return;
            }
            Operation part = multiReceives.carve(receive, message.envelope.length);
            boolean spent = receive.has(Operation.RETIRED);
            if (part == null) {
                multiReceives.release(receive, null);
                return;
            }
            matchWaiting(waiting.take(message), part);
            if (spent) {
                return;
            }
        }
        if (source != null && source.failure != null) {
            abort(receive, source.failure);
        } else {
            receive.flags |= Operation.POSTED;
            matcher(isTagged).post(receive, source, receive.tag, receive.ignore);
            if (source != null) {
                source.addWaiter();
            }
        }
    }

    /** Ends a receive that waits for a message. */
    void cancel(Operation receive, Failure why) {
        unpost(matcher(receive.isTagged()), receive);
        abort(receive, why);
    }

    /** Makes a posted receive wait for another source. */
    void redirect(Operation receive, Source source) {
        unpost(matcher(receive.isTagged()), receive);
        receive.source = source;
        post(receive);
    }

    /** Returns the message that such a receive would take, for {@link #describe} and {@link #take}. */
    @Nullable
    Unexpected peek(@Nullable Source source, long tag, long ignore) {
        Unexpected message = waiting.find(true, source, tag, ignore);
        if (message != null) {
            // The application may count on its next receive getting this one.
            transits.matchedForGood(requireNonNull(message.source), message.envelope, ignore);
        }
        return message;
    }

    /** Takes out the message that a peek has just found; the caller then receives or discards it. */
    Unexpected take(Unexpected message) {
        return waiting.take(message);
    }

    List<Unexpected> waitingMessages(Predicate<Unexpected> condition) {
        return Stream.concat(untagged.messages(condition).stream(), tagged.messages(condition).stream())
                .toList();
    }

    /** Returns whether no earlier message of its sender waits that such a receive accepts. */
    boolean isNextFor(Unexpected message, long tag, long ignore) {
        return message.equals(matcher(message.envelope.tagged).findMessage(message.source, tag, ignore));
    }

    /** Returns whether a posted receive accepts the message that an operation describes. */
    boolean hasReceiveFor(Source source, Operation message) {
        return matcher(message.isTagged()).findReceive(source, message.tag) != null;
    }

    /** Gives a waiting message to a receive that has been taken back from another. */
    void receiveInstead(Unexpected message, Operation receive) {
        receive.arrival = message.arrival;
        receive(waiting.take(message), receive);
    }

    void receive(Unexpected message, Operation receive) {
        match(receive, requireNonNull(message.source), message.envelope);
        if (message.failure != null) {
            operations.fail(receive, message.failure);
        } else if (message.rendezvous != null) {
            message.rendezvous.waiting = null;
            message.rendezvous.start(receive);
        } else {
            fill(receive, message.bytes, 0);
        }
        waiting.free(message);
    }

    void discard(Unexpected message) {
        if (message.rendezvous != null) {
            message.rendezvous.waiting = null;
            message.rendezvous.discard();
        }
        waiting.free(message);
    }

    /** Copies what a message says about itself to the operation that reports it. */
    void describe(Operation operation, Source source, Envelope envelope) {
        operation.describe(envelope);
        if (namesSenders) {
            operation.peer = source.peer;
        }
    }

    /** Drops the waiting messages, whose transports have closed. */
    void clear() {
        for (boolean isTagged : new boolean[] {false, true}) {
            for (Unexpected message = waiting.find(isTagged, null, 0, -1);
                    message != null;
                    message = waiting.find(isTagged, null, 0, -1)) {
                discard(waiting.take(message));
            }
        }
        waiting.pool.evictSpares(0);
    }

    void statistics(ObjLongConsumer<String> sink) {
        waiting.pool.statistics(sink);
        reclaimer.statistics(sink);
    }

    /** Returns the memory for a receive that allocates its own. */
    static HostBuffer arrayFor(Operation receive, long messageLength) {
        return (HostBuffer) HostBuffers.INSTANCE.wrap(new byte[(int) Math.min(messageLength, receive.maxLength)]);
    }

    /** A message that would get a stalled sender's receive passes the limit, or a full pool would starve its sender. */
    private boolean mayWait(Source source, Envelope envelope, int length) {
        return waiting.hasRoom(source, length)
                || (reclaimer.wouldServe(source, envelope) && waiting.pool.canOverdraw());
    }

    /** A multi-receive makes completions that no call has made room for. */
    private boolean isHeldBack(Source source, Envelope envelope) {
        if (!operations.isReceiveQueueFull()) {
            return false;
        }
        Operation receive = matcher(envelope.tagged).findReceive(source, envelope.tag);
        return receive != null && receive.has(Operation.MULTI);
    }

    private @Nullable Operation takeReceive(Source source, Envelope envelope) {
        Matcher<Operation, Unexpected> matcher = matcher(envelope.tagged);
        while (true) {
            Operation posted = matcher.findReceive(source, envelope.tag);
            if (posted == null) {
                return null;
            }
            Operation receive = posted.has(Operation.MULTI) ? multiReceives.carve(posted, envelope.length) : posted;
            if (receive == null) {
                unpost(matcher, posted);
                multiReceives.release(posted, null);
                continue;
            }
            if (receive == posted || posted.has(Operation.RETIRED)) {
                unpost(matcher, posted);
            }
            if (provideMemory(receive, envelope.length)) {
                return receive;
            }
        }
    }

    /** Returns false if the receive had to allocate its memory, and has failed for lack of it. */
    private boolean provideMemory(Operation receive, long length) {
        try {
            if (receive.has(Operation.ALLOCATES)) {
                receive.useMemory(arrayFor(receive, length));
            }
            return true;
        } catch (OutOfMemoryError e) {
            operations.fail(
                    receive,
                    new Failure(
                            ErrorCode.NO_MEMORY,
                            "the heap has no room for a message of " + length + " bytes, which still waits;"
                                    + " receive it into a buffer, or drop it with a shorter receive"));
            return false;
        }
    }

    private boolean startIfExpected(Source source, Envelope envelope, Rendezvous rendezvous, long arrival) {
        Operation receive = takeReceive(source, envelope);
        if (receive != null) {
            noteLargeMatch(receive, source, envelope, arrival);
            match(receive, source, envelope);
            rendezvous.start(receive);
        }
        return receive != null;
    }

    private void matchWaiting(Unexpected message, Operation receive) {
        Source source = requireNonNull(message.source);
        if (message.rendezvous == null) {
            transits.matchedForGood(source, message.envelope, receive.ignore);
        } else {
            noteLargeMatch(receive, source, message.envelope, message.arrival);
        }
        receive(message, receive);
    }

    /** Only a plain receive for any sender can be taken back from a sender that stalls. */
    private void noteLargeMatch(Operation receive, Source source, Envelope envelope, long arrival) {
        if (receive.source == null && receive.multiReceive == null) {
            receive.arrival = arrival;
            transits.add(receive, source, envelope);
            reclaimer.receiveTakenBy(source);
        } else {
            transits.matchedForGood(source, envelope, receive.ignore);
        }
    }

    private void match(Operation receive, Source source, Envelope envelope) {
        describe(receive, source, envelope);
        long room = receive.payload.length();
        if (envelope.length > room) {
            receive.length = room;
            receive.lostLength = envelope.length - room;
            receive.failure = truncation(source, envelope.length, room);
        }
    }

    private static Failure truncation(Source source, long length, long room) {
        return new Failure(
                ErrorCode.TRUNCATED,
                "truncated: a message of " + length + " bytes from " + source + " met a receive of " + room + ", so "
                        + (length - room) + " bytes were lost; post a larger receive");
    }

    private void fill(Operation receive, ByteBuffer bytes, int index) {
        receive.payload.copyFrom(0, bytes, index, (int) receive.length);
        operations.end(receive);
    }

    private void abort(Operation receive, Failure why) {
        if (receive.has(Operation.MULTI)) {
            multiReceives.release(receive, why);
        } else {
            operations.fail(receive, why);
        }
    }

    private static void unpost(Matcher<Operation, Unexpected> matcher, Operation receive) {
        receive.flags &= ~Operation.POSTED;
        matcher.remove(receive);
        if (receive.source != null) {
            receive.source.removeWaiter();
        }
    }

    private Matcher<Operation, Unexpected> matcher(boolean isTagged) {
        return isTagged ? tagged : untagged;
    }
}
