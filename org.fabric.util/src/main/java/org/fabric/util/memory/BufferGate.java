package org.fabric.util.memory;

import java.util.LinkedHashSet;
import java.util.Set;
import org.fabric.api.Buffer;
import org.fabric.api.FabricException;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.Internal;

/** Where the application's buffers enter a domain. It checks them, and tells the domain when one of them closes. */
public final class BufferGate {
    private final Engine engine;
    private final Set<Listener> listeners = new LinkedHashSet<>();
    private volatile boolean open = true;

    /** A holder of admitted buffers. */
    public interface Listener {
        /** Stops using a buffer, for good, before it returns. The engine's lock is held. */
        void bufferClosed(HostBuffer buffer);
    }

    @Internal
    public BufferGate(Engine engine) {
        this.engine = engine;
    }

    /**
     * Checks a range of a buffer. The result can be used under the engine's lock until the listeners hear of its close.
     *
     * @param write whether the operation will write to it
     */
    public HostBuffer admit(Buffer buffer, long offset, long length, boolean write) {
        if (!(buffer instanceof HostBuffer host)) {
            throw FabricException.invalid("%s is not a buffer from Domain.buffers()", String.valueOf(buffer));
        }
        host.enlist(this);
        host.checkRange(offset, length, write);
        return host;
    }

    public void add(Listener listener) {
        listeners.add(listener);
    }

    public void remove(Listener listener) {
        listeners.remove(listener);
    }

    /** Lets buffers forget this domain. */
    @Internal
    public void close() {
        open = false;
        listeners.clear();
    }

    boolean isOpen() {
        return open;
    }

    void evict(HostBuffer buffer) {
        engine.lock();
        try {
            listeners.forEach(listener -> listener.bufferClosed(buffer));
            engine.wakeWaiters();
        } finally {
            engine.unlock();
        }
    }
}
