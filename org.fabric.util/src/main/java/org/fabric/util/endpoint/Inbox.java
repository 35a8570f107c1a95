package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.fabric.api.ErrorCode;
import org.fabric.util.match.Matcher;
import org.fabric.util.memory.Bytes;
import org.jspecify.annotations.Nullable;

/** Where messages and receives meet, whichever comes first and by whichever transport. */
final class Inbox {
    private final Matcher<Operation, Unexpected> untagged = new Matcher<>();
    private final Matcher<Operation, Unexpected> tagged = new Matcher<>();
    private final UnexpectedPool pool;
    private final Operations operations;
    private final Sources sources;
    private final MultiReceives multiReceives;
    private final boolean namesSenders;

    Inbox(Operations operations, Sources sources, Rights rights, Bindings bindings, long unexpectedLimit) {
        this.operations = operations;
        this.sources = sources;
        pool = new UnexpectedPool(unexpectedLimit);
        multiReceives = new MultiReceives(operations, bindings);
        namesSenders = rights.has(Rights.SOURCE);
    }

    /** See {@link TransportHost#deliver}. */
    boolean deliver(Source source, Envelope envelope, ByteBuffer bytes, int index, boolean force) {
        Matcher<Operation, Unexpected> matcher = matcher(envelope.tagged);
        Operation receive = matcher.findReceive(source, envelope.tag);
        long length = envelope.length;
        if (receive == null || receive.has(Operation.MULTI) || length > receive.payload.length()) {
            return deliverOtherwise(source, envelope, bytes, index, force);
        }
        // The copy needs the longest chain of loads, and any store ahead of it would hold that up.
        receive.payload.copyFrom(0, bytes, index, (int) length);
        unpost(matcher, receive);
        describe(receive, source, envelope);
        operations.end(receive);
        return true;
    }

    /** Takes a message that is unexpected, too long, or for a multi-receive. */
    private boolean deliverOtherwise(Source source, Envelope envelope, ByteBuffer bytes, int index, boolean force) {
        if (!force && isHeldBack(source, envelope)) {
            return false;
        }
        Operation receive = takeReceive(source, envelope);
        if (receive != null) {
            fill(receive, bytes, index);
            return true;
        }
        int length = (int) envelope.length;
        if (!force && !pool.hasRoom(length)) {
            return false;
        }
        Bytes.copy(bytes, index, hold(source, envelope, length).bytes, 0, length);
        return true;
    }

    /** See {@link TransportHost#announce}. */
    boolean announce(Source source, Envelope envelope, Rendezvous rendezvous, boolean force) {
        if (!force && isHeldBack(source, envelope)) {
            return false;
        }
        Operation receive = takeReceive(source, envelope);
        if (receive != null) {
            rendezvous.start(receive);
            return true;
        }
        if (!force && !pool.hasRoom(0)) {
            return false;
        }
        Unexpected message = hold(source, envelope, 0);
        message.rendezvous = rendezvous;
        rendezvous.waiting = message;
        return true;
    }

    /** See {@link TransportHost#isAtLimit}. */
    boolean isAtLimit() {
        return !pool.hasRoom(0);
    }

    /** See {@link TransportHost#canOverdraw}. */
    boolean canOverdraw() {
        return !operations.isReceiveQueueFull() && pool.canOverdraw();
    }

    /** See {@link TransportHost#canOverdrawForAnswer}. */
    boolean canOverdrawForAnswer() {
        return !operations.isReceiveQueueFull() && pool.canOverdrawTwice();
    }

    /** See {@link TransportHost#wouldTake}. */
    boolean wouldTake(Source source, Envelope envelope) {
        return matcher(envelope.tagged).findReceive(source, envelope.tag) != null
                ? !isHeldBack(source, envelope)
                : pool.hasRoom((int) envelope.length);
    }

    /** See {@link TransportHost#overdraft}. */
    long overdraft() {
        return pool.overdraft();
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
            free(take(message));
        }
    }

    /** Gives a new receive the waiting messages that it accepts, and posts it if it wants more. */
    void post(Operation receive, long ignore) {
        Matcher<Operation, Unexpected> matcher = matcher(receive.isTagged());
        Source source = receive.source;
        for (Unexpected message = matcher.findMessage(source, receive.tag, ignore);
                message != null;
                message = matcher.findMessage(source, receive.tag, ignore)) {
            if (!receive.has(Operation.MULTI)) {
                receive(take(message), receive);
                return;
            }
            Operation part = multiReceives.carve(receive, message.envelope.length);
            boolean spent = receive.has(Operation.RETIRED);
            if (part == null) {
                multiReceives.release(receive, null);
                return;
            }
            receive(take(message), part);
            if (spent) {
                return;
            }
        }
        if (source != null && source.failure != null) {
            abort(receive, source.failure);
        } else {
            receive.flags |= Operation.POSTED;
            matcher.post(receive, source, receive.tag, ignore);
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

    @Nullable
    Unexpected find(@Nullable Source source, long tag, long ignore) {
        return tagged.findMessage(source, tag, ignore);
    }

    /** Takes a message out of the matcher; the caller then receives or discards it. */
    Unexpected take(Unexpected message) {
        matcher(message.envelope.tagged).remove(message);
        return message;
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
        free(message);
    }

    void discard(Unexpected message) {
        if (message.rendezvous != null) {
            message.rendezvous.waiting = null;
            message.rendezvous.discard();
        }
        free(message);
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
        for (Matcher<Operation, Unexpected> matcher : List.of(untagged, tagged)) {
            for (Unexpected message = matcher.findMessage(null, 0, -1);
                    message != null;
                    message = matcher.findMessage(null, 0, -1)) {
                discard(take(message));
            }
        }
        pool.evictSpares(0);
    }

    void statistics(ObjLongConsumer<String> sink) {
        pool.statistics(sink);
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
            match(receive, source, envelope);
            return receive;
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

    private Unexpected hold(Source source, Envelope envelope, int length) {
        Unexpected message = pool.take(length);
        message.source = source;
        message.envelope.set(envelope);
        source.waitingMessages++;
        source.waitingBytes += message.bytes.capacity();
        matcher(envelope.tagged).hold(message, source, envelope.tag);
        return message;
    }

    private void free(Unexpected message) {
        Source source = requireNonNull(message.source);
        source.waitingMessages--;
        source.waitingBytes -= message.bytes.capacity();
        sources.forgetIfDone(source);
        pool.give(message);
    }

    private Matcher<Operation, Unexpected> matcher(boolean isTagged) {
        return isTagged ? tagged : untagged;
    }
}
