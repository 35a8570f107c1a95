package org.fabric.util.endpoint;

import static java.util.Objects.requireNonNull;

import java.util.function.BiConsumer;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * A large message that has lost its receive after its transfer began. It waits for another as an announced message
 * does, and meanwhile the transfer goes on into memory of its own.
 */
final class Spool extends Rendezvous implements Carrier, Operation.EndListener {
    final HostBuffer memory;

    private final Operations operations;
    private final Transits.Sender sender;

    /** Is told once, when the memory is no longer needed: with a failure if the message will never be whole. */
    private final BiConsumer<Spool, @Nullable Failure> onDone;

    /** The operation that the transport fills, until that ends or has a receive again. */
    private @Nullable Operation transfer;

    /** A receive that waits for the whole message, since the transfer could not move into it. */
    private @Nullable Operation taker;

    private boolean unwanted;

    Spool(
            Operations operations,
            Transits.Sender sender,
            HostBuffer memory,
            BiConsumer<Spool, @Nullable Failure> onDone) {
        this.operations = operations;
        this.sender = sender;
        this.memory = memory;
        this.onDone = onDone;
        sender.spools++;
    }

    @Override
    public void movedTo(Operation operation) {
        transfer = operation;
    }

    @Override
    public void ended(Operation operation) {
        transfer = null;
        sender.spools--;
        sender.progressed();
        Operation receive = taker;
        taker = null;
        if (operation.failure != null) {
            if (receive != null) {
                operations.fail(receive, operation.failure);
            }
            onDone.accept(this, operation.failure);
        } else if (receive != null) {
            start(receive);
        } else if (unwanted) {
            discard();
        }
    }

    @Override
    protected void start(Operation receive) {
        Operation running = transfer;
        if (running == null) {
            receive.payload.copyFrom(new Payload().set(memory, 0, memory.size()), receive.length);
            operations.end(receive);
            onDone.accept(this, null);
        } else if (receive.failure == null && Transits.filled(running) >= 0) {
            receive.payload.copyFrom(running.payload, Transits.filled(running));
            running.peer = receive.peer;
            running.swapReceive(receive);
            operations.withdraw(receive);
            transfer = null;
            sender.spools--;
            onDone.accept(this, null);
        } else {
            taker = receive;
            receive.carriedBy(this);
        }
    }

    @Override
    protected void discard() {
        unwanted = true;
        if (transfer == null) {
            onDone.accept(this, null);
        }
    }

    @Override
    public void abandon(Failure why) {
        operations.fail(requireNonNull(taker), why);
        taker = null;
        discard();
    }
}
