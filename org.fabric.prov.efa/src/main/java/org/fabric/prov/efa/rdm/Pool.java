package org.fabric.prov.efa.rdm;

import java.util.ArrayDeque;
import java.util.function.Supplier;

/** Objects of one class that are used again, so that a steady flow allocates nothing. */
final class Pool<T> {
    private static final int MAX_SPARES = 4096;

    private final ArrayDeque<T> spares = new ArrayDeque<>();
    private final Supplier<T> factory;

    Pool(Supplier<T> factory) {
        this.factory = factory;
    }

    T take() {
        T spare = spares.pollLast();
        return spare != null ? spare : factory.get();
    }

    void give(T spare) {
        if (spares.size() < MAX_SPARES) {
            spares.addLast(spare);
        }
    }
}
