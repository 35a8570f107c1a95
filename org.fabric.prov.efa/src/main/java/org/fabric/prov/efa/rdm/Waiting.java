package org.fabric.prov.efa.rdm;

import static java.util.Objects.requireNonNull;

import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.jspecify.annotations.Nullable;

/** An operation in its link's line, for a handshake, for credit or for room. */
final class Waiting implements Carrier {
    private @Nullable Link link;
    private @Nullable Operation operation;

    void join(Link owner, Operation newOperation) {
        link = owner;
        operation = newOperation;
        newOperation.carriedBy(this);
        owner.waiting.addLast(this);
    }

    Operation operation() {
        return requireNonNull(operation);
    }

    void started() {
        requireNonNull(link).transport.pools.waiting.give(this);
        link = null;
        operation = null;
    }

    @Override
    public void abandon(Failure why) {
        Link owner = requireNonNull(link);
        boolean first = owner.waiting.peekFirst() == this;
        owner.waiting.remove(this);
        owner.transport.host.fail(operation(), why);
        started();
        if (first) {
            // Not at once: the next in line may use the same closed buffer.
            owner.transport.scheduler.soon(owner);
        }
    }
}
