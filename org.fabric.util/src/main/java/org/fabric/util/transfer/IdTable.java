package org.fabric.util.transfer;

import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Transfers, by the ids that packets name them with. Ids count up from 0, so a late packet finds nothing. */
public final class IdTable<T extends IdTable.Entry> {
    private @Nullable T[] slots = newSlots(4);
    private int size;
    private int nextId;

    /** What a table holds. */
    public abstract static class Entry {
        /** The table sets it. */
        public int id;
    }

    public int size() {
        return size;
    }

    public void add(T entry) {
        if (2 * size >= slots.length) {
            // Ids in different slots stay so under a longer mask.
            List<T> all = toList();
            slots = newSlots(2 * slots.length);
            all.forEach(other -> slots[slot(other.id)] = other);
        }
        do {
            entry.id = nextId++ & Integer.MAX_VALUE;
        } while (slots[slot(entry.id)] != null);
        slots[slot(entry.id)] = entry;
        size++;
    }

    public void remove(T entry) {
        slots[slot(entry.id)] = null;
        size--;
    }

    public @Nullable T find(long id) {
        T entry = slots[slot((int) id)];
        return entry != null && entry.id == id ? entry : null;
    }

    /** Looks through all entries for one that meets a condition. */
    public @Nullable T search(Predicate<T> condition) {
        for (int slot = 0; slot < slots.length && size > 0; slot++) {
            T entry = slots[slot];
            if (entry != null && condition.test(entry)) {
                return entry;
            }
        }
        return null;
    }

    public boolean anyMatch(Predicate<T> condition) {
        return search(condition) != null;
    }

    public List<T> toList() {
        return Stream.of(slots).filter(Objects::nonNull).toList();
    }

    private int slot(int id) {
        return id & (slots.length - 1);
    }

    @SuppressWarnings("unchecked") // The array never leaves this class.
    private T[] newSlots(int count) {
        return (T[]) new Entry[count];
    }
}
