package org.fabric.prov.efa.device;

/** A peer that a {@link Port} can post to. Close it only after its requests have ended, or they fail. */
public final class Destination implements AutoCloseable {
    private final RawAddress address;
    private final Handles.Shared shared;
    private boolean closed;

    Destination(RawAddress address, Handles.Shared shared) {
        this.address = address;
        this.shared = shared;
    }

    public RawAddress address() {
        return address;
    }

    /** Returns the number by which completions name this peer's device. Another device may get it after the close. */
    public int handleNumber() {
        return shared.number;
    }

    @Override
    public void close() {
        close(false);
    }

    /** Closes it, and frees the address handle at once if the peer's host has vanished and nobody else uses it. */
    public void close(boolean vanished) {
        if (!closed) {
            closed = true;
            shared.release(vanished);
        }
    }

    long handle() {
        return shared.handle.pointer();
    }
}
