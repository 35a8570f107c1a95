package org.fabric.util.endpoint.receive;

import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.MessageBytes;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.source.SourceState;
import org.jspecify.annotations.Nullable;

/**
 * Pairs messages with receives as fi_tagged(3) says, whichever comes first and by whichever transport: a message takes
 * the oldest receive that accepts it, and a receive the oldest message. What finds no partner is left to the caller.
 */
final class Matcher {
    private final PostedReceives posted;
    private final UnexpectedQueue unexpected;
    private final RevocableMatches revocable;

    Matcher(PostedReceives posted, UnexpectedQueue unexpected, RevocableMatches revocable) {
        this.posted = posted;
        this.unexpected = unexpected;
        this.revocable = revocable;
    }

    /** Completes a receive with a whole message, or returns false if none accepts it. */
    boolean deliver(SourceState source, Envelope envelope, MessageBytes bytes) {
        Receive receive = takeReceive(source, envelope);
        if (receive != null) {
            revocable.matchedForGood(source, envelope, receive.ignore);
            receive.match(source, envelope);
            receive.fill(bytes);
        }
        return receive != null;
    }

    /** Starts to fetch a large message into a receive, or returns false if none accepts it. */
    boolean fetch(SourceState source, Envelope envelope, Rendezvous rendezvous, long arrival) {
        Receive receive = takeReceive(source, envelope);
        if (receive != null) {
            revocable.matched(receive, source, envelope, arrival);
            receive.match(source, envelope);
            receive.fetch(rendezvous);
        }
        return receive != null;
    }

    /** Gives a new receive the unexpected messages that it accepts, and posts it if it wants more. */
    void post(Receive receive) {
        if (receive instanceof MultiReceive buffer ? takeMessages(buffer) : takeMessage(receive)) {
            return;
        }
        Failure failure = receive.source == null ? null : receive.source.failure();
        if (failure == null) {
            posted.add(receive);
        } else {
            receive.endUnmatched(failure);
        }
    }

    /** Gives a receive a message that has been taken out of the unexpected queue. */
    void receive(UnexpectedMessage message, Receive receive) {
        receive.match(message.source(), message.envelope);
        Rendezvous rendezvous = message.takeRendezvous();
        if (message.failure != null) {
            receive.fail(message.failure);
        } else if (rendezvous != null) {
            receive.fetch(rendezvous);
        } else {
            receive.fill(message);
        }
        unexpected.free(message);
    }

    /** Returns whether the receive is used up. */
    private boolean takeMessage(Receive receive) {
        UnexpectedMessage message = oldestFor(receive);
        if (message != null && provideMemory(receive, message.envelope.length())) {
            matchUnexpected(unexpected.take(message), receive);
        }
        return message != null;
    }

    /** Returns whether the buffer is used up. */
    private boolean takeMessages(MultiReceive buffer) {
        for (UnexpectedMessage message = oldestFor(buffer); message != null; message = oldestFor(buffer)) {
            Receive part = buffer.carve(message.envelope.length());
            if (part == null) {
                buffer.release(null);
                return true;
            }
            // Its last part may end it at once.
            boolean retired = buffer.isRetired();
            matchUnexpected(unexpected.take(message), part);
            if (retired) {
                return true;
            }
        }
        return false;
    }

    private @Nullable UnexpectedMessage oldestFor(Receive receive) {
        return unexpected.find(receive.isTagged(), receive.source, receive.tag(), receive.ignore);
    }

    /** Does what {@link #receive} does, for a receive that has found the message by its pattern. */
    void matchUnexpected(UnexpectedMessage message, Receive receive) {
        if (message.rendezvous == null) {
            revocable.matchedForGood(message.source(), message.envelope, receive.ignore);
        } else {
            revocable.matched(receive, message.source(), message.envelope, message.arrival);
        }
        receive(message, receive);
    }

    private @Nullable Receive takeReceive(SourceState source, Envelope envelope) {
        while (true) {
            Receive found = posted.findInTable(source, envelope.isTagged(), envelope.tag());
            if (found instanceof MultiReceive buffer) {
                Receive part = takePart(buffer, envelope.length());
                if (part != null) {
                    return part;
                }
                continue;
            }
            if (found == null) {
                found = posted.takePlain(source, envelope.isTagged(), envelope.tag());
            } else {
                found.unpost();
            }
            if (found == null || provideMemory(found, envelope.length())) {
                return found;
            }
        }
    }

    /** Returns null if the buffer had no room, and has been released. */
    private static @Nullable Receive takePart(MultiReceive buffer, long length) {
        Receive part = buffer.carve(length);
        if (part == null || buffer.isRetired()) {
            buffer.unpost();
        }
        if (part == null) {
            buffer.release(null);
        }
        return part;
    }

    /** Returns false if the receive had to allocate its memory, and has failed for lack of it. */
    private static boolean provideMemory(Receive receive, long length) {
        try {
            if (receive.allocates()) {
                receive.useMemory(receive.arrayFor(length));
            }
            return true;
        } catch (OutOfMemoryError e) {
            receive.fail(new Failure(
                    ErrorCode.NO_MEMORY,
                    "the heap has no room for a message of " + length + " bytes, which still waits;"
                            + " receive it into a buffer, or drop it with a shorter receive"));
            return false;
        }
    }
}
