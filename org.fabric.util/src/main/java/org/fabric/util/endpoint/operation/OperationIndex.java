package org.fabric.util.endpoint.operation;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.match.MatchTable;
import org.fabric.util.match.Node;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.memory.Region;
import org.fabric.util.memory.Regions;
import org.fabric.util.transfer.Pool;
import org.jspecify.annotations.Nullable;

/**
 * Finds a domain's pending operations by the buffer, region or source that they depend on, and receives by their
 * context, in time that does not grow with the number pending.
 *
 * <p>Most operations end soon and are never looked for, so they are hashed late. A new one only joins a ring of the
 * recent ones, and is hashed when it falls out of that ring or when anything is looked for. In a domain where nothing
 * has been looked for in a long time, the ring grows instead, and the next search pays for all in it, once.
 */
public final class OperationIndex implements BufferGate.Listener, Regions.Listener {
    static final int NOT_RECENT = -1;

    private static final int RECENT = 1024;

    /** Hashing stops when this many hashed operations have ended since the last search. */
    private static final int MAX_WASTED = 1 << 14;

    /** The scope of buffers, regions and sources. Each endpoint has another for its contexts. */
    private static final long RESOURCES = 0;

    private final MatchTable<Entry> table = new MatchTable<>();
    private final Pool<Entry> spareEntries = new Pool<>(Entry::new);
    private final ArrayDeque<Deferred> deferred = new ArrayDeque<>();
    private @Nullable PendingOperation[] recent = new PendingOperation[RECENT];
    private long wasted;
    private long tracked;
    private long hashed;
    private long lastScope = RESOURCES;

    /** A holder of accepted work that has no operations yet. */
    public interface Deferred {
        /** Makes an operation of all that it holds. */
        void materialize();
    }

    /** One key of one operation. */
    static final class Entry extends Node {
        private @Nullable PendingOperation operation;
        private @Nullable Entry sibling;
    }

    /** Returns a number that keeps one endpoint's contexts apart from other keys. */
    public long newScope() {
        return ++lastScope;
    }

    /** Has a holder materialize its work once, before the next search for a resource. */
    public void defer(Deferred holder) {
        deferred.addLast(holder);
    }

    /** Calls every holder that has been deferred, and forgets them. */
    public void materializeAll() {
        while (!deferred.isEmpty()) {
            deferred.getFirst().materialize();
            deferred.removeFirst();
        }
    }

    /** Returns the operations that depend on a resource, in the order in which they were tracked. */
    public List<PendingOperation> dependents(Object resource) {
        hashRecent();
        List<PendingOperation> found = new ArrayList<>();
        for (Entry entry = table.first(resource, RESOURCES); entry != null; entry = table.next(entry)) {
            found.add(requireNonNull(entry.operation));
        }
        return found;
    }

    /** Aborts the operations that depend on a resource. */
    public void abortDependents(Object resource, Failure why) {
        for (PendingOperation operation : dependents(resource)) {
            // One abort can end others, and their objects can be in use again.
            if (operation.isPending() && operation.dependsOn(resource)) {
                operation.abort(why);
            }
        }
    }

    /** Returns the oldest operation that has a key in a scope and meets a condition. */
    public @Nullable PendingOperation first(Object key, long scope, Predicate<PendingOperation> condition) {
        hashRecent();
        for (Entry entry = table.first(key, scope); entry != null; entry = table.next(entry)) {
            if (condition.test(requireNonNull(entry.operation))) {
                return entry.operation;
            }
        }
        return null;
    }

    @Override
    public void bufferClosed(HostBuffer buffer) {
        materializeAll();
        abortDependents(buffer, Failure.canceled("its buffer was closed"));
    }

    @Override
    public void regionClosed(Region region) {
        abortDependents(region, Failure.canceled("the region was closed"));
    }

    /** For {@link PendingOperation#addKeys}. */
    public void addResource(PendingOperation operation, Object resource) {
        addKey(operation, resource, RESOURCES);
    }

    /** For {@link PendingOperation#addKeys}. */
    public void addKey(PendingOperation operation, Object key, long scope) {
        Entry entry = spareEntries.take();
        entry.operation = operation;
        entry.sibling = operation.entries;
        operation.entries = entry;
        table.append(entry, key, scope);
    }

    void addBuffers(PendingOperation operation, Payload payload) {
        for (int i = 0; i < payload.rangeCount(); i++) {
            addResource(operation, payload.buffer(i));
        }
    }

    void track(PendingOperation operation) {
        forget(operation);
        if (tracked - hashed == recent.length) {
            makeRoom();
        }
        place(operation, recent, tracked++);
    }

    void forget(PendingOperation operation) {
        if (operation.recentSlot != NOT_RECENT) {
            recent[operation.recentSlot] = null;
            operation.recentSlot = NOT_RECENT;
        }
        wasted += operation.entries == null ? 0 : 1;
        for (Entry entry = operation.entries; entry != null; entry = operation.entries) {
            operation.entries = entry.sibling;
            table.remove(entry);
            entry.operation = null;
            entry.sibling = null;
            spareEntries.give(entry);
        }
    }

    private void makeRoom() {
        if (wasted < MAX_WASTED || recent[(int) hashed & (recent.length - 1)] == null) {
            hashOldest();
        } else {
            compact();
        }
    }

    /** Closes the gaps that ended operations have left in the full ring, and doubles it unless that frees half. */
    private void compact() {
        int mask = recent.length - 1;
        long kept = hashed;
        for (long position = hashed; position < tracked; position++) {
            PendingOperation operation = recent[(int) position & mask];
            if (operation != null) {
                recent[(int) position & mask] = null;
                place(operation, recent, kept++);
            }
        }
        tracked = kept;
        if (tracked - hashed > recent.length / 2) {
            @Nullable PendingOperation[] larger = new PendingOperation[2 * recent.length];
            for (long position = hashed; position < tracked; position++) {
                place(requireNonNull(recent[(int) position & mask]), larger, position);
            }
            recent = larger;
        }
    }

    private static void place(PendingOperation operation, @Nullable PendingOperation[] ring, long position) {
        operation.recentSlot = (int) position & (ring.length - 1);
        ring[operation.recentSlot] = operation;
    }

    private void hashRecent() {
        wasted = 0;
        while (hashed < tracked) {
            hashOldest();
        }
    }

    private void hashOldest() {
        PendingOperation operation = recent[(int) hashed & (recent.length - 1)];
        if (operation != null) {
            operation.addKeys(this);
            recent[operation.recentSlot] = null;
            operation.recentSlot = NOT_RECENT;
        }
        hashed++;
    }
}
