package org.fabric.util.endpoint.operation;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.memory.BufferGate;
import org.jspecify.annotations.Nullable;

/**
 * An endpoint's operations of one class, pending or free.
 *
 * @param <T> the class
 */
public final class OperationPool<T extends PendingOperation> {
    /** Operations beyond this many are not kept for reuse, so that a burst leaves no memory behind. */
    private static final int LIMIT = 1 << 14;

    final Reporter reporter;
    final OperationIndex index;
    final BufferGate gate;

    private final Function<OperationPool<T>, T> factory;
    private final List<T> all = new ArrayList<>();
    private @Nullable PendingOperation free;

    public OperationPool(Function<OperationPool<T>, T> factory, Reporter reporter, Bindings bindings) {
        this.factory = factory;
        this.reporter = reporter;
        index = bindings.index();
        gate = bindings.gate();
    }

    /** Returns a free operation, which the caller begins. */
    @SuppressWarnings("unchecked")
    public T take() {
        PendingOperation operation = free;
        if (operation == null) {
            return grow();
        }
        free = operation.nextFree;
        return (T) operation;
    }

    /** Returns those that are pending. It visits all, so it is for an endpoint's close; the index finds a few. */
    public List<T> pending() {
        return all.stream().filter(PendingOperation::isPending).toList();
    }

    /** Ends the transfers whose memory has vanished, and returns whether any that go on use a mapped file. */
    public boolean inspect() {
        boolean anyFile = false;
        for (int i = 0; i < all.size(); i++) {
            PendingOperation operation = all.get(i);
            Failure damage = operation.carrier == null ? null : operation.damage();
            if (damage != null) {
                operation.abort(damage);
            }
            anyFile |= operation.payload.isInFile() || operation.result().isInFile();
        }
        return anyFile;
    }

    void give(PendingOperation operation) {
        if (all.size() > LIMIT) {
            drop(operation);
        } else {
            operation.nextFree = free;
            free = operation;
        }
    }

    private T grow() {
        T operation = factory.apply(this);
        operation.poolSlot = all.size();
        all.add(operation);
        return operation;
    }

    private void drop(PendingOperation operation) {
        T last = all.remove(all.size() - 1);
        if (last.poolSlot != operation.poolSlot) {
            last.poolSlot = operation.poolSlot;
            all.set(last.poolSlot, last);
        }
    }
}
