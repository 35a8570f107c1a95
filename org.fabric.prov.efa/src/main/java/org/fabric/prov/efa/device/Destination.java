package org.fabric.prov.efa.device;

import org.fabric.prov.efa.wire.RawAddress;

/** A peer that a queue pair can post to. Close it only after its work requests have ended, or they fail. */
public interface Destination extends AutoCloseable {
    RawAddress address();

    /** Returns the {@code ibv_ah}, which is the address handle of the peer's device. */
    long handle();

    /** Closes it, and frees the address handle at once if the peer's host has vanished and nobody else uses it. */
    void close(boolean vanished);

    @Override
    default void close() {
        close(false);
    }
}
