package org.fabric.util.transfer;

import java.util.ArrayDeque;
import java.util.function.Supplier;

/** Objects of one class that are used again, so that a steady flow allocates nothing. */
public final class Pool<T> {
    private static final int MAX_SPARES = 4096;

    private final ArrayDeque<T> spares = new ArrayDeque<>();
    private final Supplier<T> factory;
    private final int maxSpares;

    public Pool(Supplier<T> factory) {
        this(factory, MAX_SPARES);
    }

    public Pool(Supplier<T> factory, int maxSpares) {
        this.factory = factory;
        this.maxSpares = maxSpares;
    }

    public T take() {
        T spare = spares.pollLast();
        return spare != null ? spare : factory.get();
    }

    public void give(T spare) {
        if (spares.size() < maxSpares) {
            spares.addLast(spare);
        }
    }
}
