package org.fabric.prov.tcp.protocol;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The messages that wait with their sender, by rendezvous id. */
final class RendezvousTable<T> {
    private final List<@Nullable T> byId = new ArrayList<>();

    @Nullable
    T get(int id) {
        return id < byId.size() ? byId.get(id) : null;
    }

    void put(int id, T message) {
        while (byId.size() <= id) {
            byId.add(null);
        }
        byId.set(id, message);
    }

    void remove(int id) {
        byId.set(id, null);
    }

    /** Removes all messages, and returns them. */
    List<T> removeAll() {
        List<T> all = new ArrayList<>();
        for (T message : byId) {
            if (message != null) {
                all.add(message);
            }
        }
        byId.clear();
        return all;
    }
}
