package org.fabric.prov.verbs.rxm.transfer;

import org.jspecify.annotations.Nullable;

/**
 * Finds a link's transfers by the ids of their other halves. It is a hash table whose chains run through the entries
 * themselves, so that it allocates only when it grows.
 *
 * @param <T> the transfers
 */
final class PeerIdIndex<T> {
    private @Nullable Entry<T>[] buckets = newBuckets(4);
    private int size;

    /** One transfer's place in the index. */
    static final class Entry<T> {
        private final T item;
        private long peerId;
        private @Nullable Entry<T> next;
        private @Nullable Entry<T> previous;
        private boolean listed;

        Entry(T item) {
            this.item = item;
        }
    }

    /** Lists an entry under an id, in place of any that it had. */
    void put(Entry<T> entry, long peerId) {
        remove(entry);
        if (++size > buckets.length) {
            grow();
        }
        entry.peerId = peerId;
        entry.listed = true;
        link(entry);
    }

    void remove(Entry<T> entry) {
        if (!entry.listed) {
            return;
        }
        if (entry.previous == null) {
            buckets[bucket(entry.peerId)] = entry.next;
        } else {
            entry.previous.next = entry.next;
        }
        if (entry.next != null) {
            entry.next.previous = entry.previous;
        }
        entry.next = null;
        entry.previous = null;
        entry.listed = false;
        size--;
    }

    @Nullable
    T find(long peerId) {
        Entry<T> entry = buckets[bucket(peerId)];
        while (entry != null && entry.peerId != peerId) {
            entry = entry.next;
        }
        return entry == null ? null : entry.item;
    }

    private void link(Entry<T> entry) {
        int bucket = bucket(entry.peerId);
        entry.previous = null;
        entry.next = buckets[bucket];
        if (entry.next != null) {
            entry.next.previous = entry;
        }
        buckets[bucket] = entry;
    }

    private void grow() {
        @Nullable Entry<T>[] old = buckets;
        buckets = newBuckets(2 * old.length);
        for (Entry<T> first : old) {
            for (Entry<T> entry = first; entry != null; ) {
                Entry<T> next = entry.next;
                link(entry);
                entry = next;
            }
        }
    }

    /** Our endpoints and libfabric both count their ids up, so the low bits spread well. */
    private int bucket(long peerId) {
        return (int) peerId & (buckets.length - 1);
    }

    @SuppressWarnings("unchecked") // The array never leaves this class.
    private static <T> Entry<T>[] newBuckets(int count) {
        return (Entry<T>[]) new Entry<?>[count];
    }
}
