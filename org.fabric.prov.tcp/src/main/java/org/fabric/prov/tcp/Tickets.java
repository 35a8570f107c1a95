package org.fabric.prov.tcp;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Messages that wait with their sender, by the small numbers that frames name them with. No ticket is 0. */
final class Tickets<T> {
    private final List<@Nullable T> slots = new ArrayList<>();
    private int count;
    private int last;

    int count() {
        return count;
    }

    @Nullable
    T find(int ticket) {
        return ticket < slots.size() ? slots.get(ticket) : null;
    }

    /** Files a message under a free ticket, which is no higher than the most that have ever been out at once. */
    int issue(T message) {
        int highest = Math.max(count + 1, slots.size() - 1);
        do {
            last = last % highest + 1;
        } while (find(last) != null);
        put(last, message);
        return last;
    }

    /** Files a message under a free ticket that the peer has chosen. */
    void put(int ticket, T message) {
        while (slots.size() <= ticket) {
            slots.add(null);
        }
        slots.set(ticket, message);
        count++;
    }

    void remove(int ticket) {
        slots.set(ticket, null);
        count--;
    }

    /** Removes them all, and returns them. */
    List<T> clear() {
        List<T> all = new ArrayList<>();
        for (T message : slots) {
            if (message != null) {
                all.add(message);
            }
        }
        slots.clear();
        count = 0;
        return all;
    }
}
