package org.fabric.itest.conformance;

import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.api.ErrorCode.TRUNCATED;
import static org.fabric.itest.conformance.Payloads.prefix;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.function.Predicate;
import org.fabric.api.Completion.Kind;
import org.fabric.api.ErrorCode;

/** An operation that a test started. It is its own context, so it finds its completion whatever order they come in. */
final class Operation {
    /** The local memory, if the operation has one block of it. */
    final Block block;

    private final Port port;
    private final Kind kind;
    private final Inbox inbox;

    Operation(Port port, Kind kind, Block block) {
        this.port = port;
        this.kind = kind;
        this.block = block;
        inbox = kind == Kind.RECEIVE || kind == Kind.PEEK ? port.receiveInbox : port.inbox;
    }

    /** Repeats a call, which gets the context, until it is accepted. */
    Operation start(Predicate<Object> call) throws InterruptedException {
        inbox.retry(this, () -> call.test(this));
        return this;
    }

    /** Waits for the next completion, of whatever sort. */
    Outcome ends() throws InterruptedException {
        Outcome outcome = inbox.take(this);
        assertSame(port.endpointOf(kind), outcome.endpoint(), outcome::toString);
        return outcome;
    }

    Outcome succeeds() throws InterruptedException {
        return ends().is(kind, null);
    }

    Outcome fails(ErrorCode error) throws InterruptedException {
        return ends().is(kind, error);
    }

    /** Checks that a receive or a read ends with these bytes in its block or, if they do not fit, truncated. */
    Outcome delivers(byte[] sent) throws InterruptedException {
        int fits = Math.min(sent.length, block.length);
        Outcome outcome = fits == sent.length ? succeeds() : fails(TRUNCATED);
        assertEquals(fits, outcome.length(), outcome::toString);
        assertEquals(sent.length - fits, outcome.lostLength(), outcome::toString);
        if (kind == Kind.RECEIVE) {
            assertEquals(Block.GUARD, outcome.offset(), outcome::toString);
        }
        block.assertHolds(prefix(sent, fits));
        return outcome;
    }

    void assertPending() {
        assertFalse(inbox.hasEnded(this), () -> this + " has ended");
    }

    /** Cancels a receive, which must still be waiting and must not have touched its block. */
    Outcome cancel() throws InterruptedException {
        assertTrue(port.endpoint.cancel(this), () -> this + " no longer waits");
        Outcome outcome = fails(CANCELED);
        block.assertUntouched();
        return outcome;
    }

    static void allSucceed(List<Operation> operations) throws InterruptedException {
        for (Operation operation : operations) {
            operation.succeeds();
        }
    }

    @Override
    public String toString() {
        return "the " + kind + (block == null ? "" : " of " + block.length + " bytes");
    }
}
