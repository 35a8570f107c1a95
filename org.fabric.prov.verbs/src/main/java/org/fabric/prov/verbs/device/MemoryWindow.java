package org.fabric.prov.verbs.device;

/**
 * A memory window of type 2. While it is bound, the peer of one queue pair may read one range of a registration, and
 * nobody else may. Binding and invalidating are work requests, which cost far less than registering.
 */
public interface MemoryWindow extends AutoCloseable {
    /** The longest range that mlx5 binds. */
    long MAX_BYTES = 1L << 31;

    /** Returns the key of its latest binding. */
    int key();

    /** Gives it back to its queue pair, once its invalidation has completed or if it was never bound. */
    void release();

    /** Destroys it, which revokes its key at once. */
    @Override
    void close();
}
