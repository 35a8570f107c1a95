package org.fabric.prov.efa.transfer;

import org.jspecify.annotations.Nullable;

/**
 * A hash table from ints to items that bring their own entries, so that adding one allocates nothing once the table has
 * grown. The keys come from a peer, so several items may have the same.
 */
final class IntIndex<T> {
    private @Nullable Entry<T>[] buckets = newBuckets(1);
    private int size;

    /** An item's place in one index. */
    static final class Entry<T> {
        private final T item;
        private int key;
        private boolean indexed;
        private @Nullable Entry<T> previous;
        private @Nullable Entry<T> next;

        Entry(T item) {
            this.item = item;
        }
    }

    /** Adds an entry, or gives one that is there a new key. */
    void put(int key, Entry<T> entry) {
        remove(entry);
        if (size == buckets.length) {
            grow();
        }
        entry.key = key;
        entry.indexed = true;
        link(entry);
        size++;
    }

    /** Returns an item with a key, or null if there is none. */
    @Nullable
    T get(int key) {
        Entry<T> entry = buckets[bucket(key)];
        while (entry != null && entry.key != key) {
            entry = entry.next;
        }
        return entry == null ? null : entry.item;
    }

    /** Removes an entry, if it is there. */
    void remove(Entry<T> entry) {
        if (!entry.indexed) {
            return;
        }
        if (entry.previous == null) {
            buckets[bucket(entry.key)] = entry.next;
        } else {
            entry.previous.next = entry.next;
        }
        if (entry.next != null) {
            entry.next.previous = entry.previous;
        }
        entry.previous = null;
        entry.next = null;
        entry.indexed = false;
        size--;
    }

    private void link(Entry<T> entry) {
        Entry<T> first = buckets[bucket(entry.key)];
        entry.previous = null;
        entry.next = first;
        if (first != null) {
            first.previous = entry;
        }
        buckets[bucket(entry.key)] = entry;
    }

    private void grow() {
        @Nullable Entry<T>[] old = buckets;
        buckets = newBuckets(2 * old.length);
        for (Entry<T> first : old) {
            Entry<T> entry = first;
            while (entry != null) {
                Entry<T> next = entry.next;
                link(entry);
                entry = next;
            }
        }
    }

    /** Peers count their ids up, so the low bits spread them well. */
    private int bucket(int key) {
        return key & (buckets.length - 1);
    }

    @SuppressWarnings("unchecked") // The array never leaves this class.
    private static <T> Entry<T>[] newBuckets(int count) {
        return (Entry<T>[]) new Entry<?>[count];
    }
}
