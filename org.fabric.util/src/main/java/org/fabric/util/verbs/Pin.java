package org.fabric.util.verbs;

import static java.util.Objects.requireNonNull;

import org.fabric.util.memory.HostBuffer;
import org.fabric.util.transfer.IntrusiveList;
import org.fabric.util.verbs.RegistrationCache.Allocation;
import org.fabric.util.verbs.RegistrationCache.Use;
import org.jspecify.annotations.Nullable;

/**
 * A registered range of a buffer, on loan from a {@link RegistrationCache}. It covers at least what was asked for, and
 * exactly that if peers may read it.
 */
public final class Pin {
    final Use use;
    Allocation allocation;
    long offset;
    long length;
    Registrar.Keys keys;

    int users;
    boolean dropped;

    /** Set while there are users, so that the buffer cannot be collected under them. */
    @Nullable
    HostBuffer held;

    /** Its place among the pins of its buffer. */
    final IntrusiveList.Node<Pin> inBuffer = new IntrusiveList.Node<>(this);
    /** Its place among the pins that nobody uses. */
    final IntrusiveList.Node<Pin> inIdle = new IntrusiveList.Node<>(this);

    final IntrusiveList<Runnable> dependents = new IntrusiveList<>();

    private final RegistrationCache cache;

    Pin(RegistrationCache cache, Allocation allocation, long offset, long length, Use use, Registrar.Keys keys) {
        this.cache = cache;
        this.allocation = allocation;
        this.offset = offset;
        this.length = length;
        this.use = use;
        this.keys = keys;
    }

    public int localKey() {
        return keys.localKey();
    }

    /** Returns the key with which peers read it, at its virtual address. */
    public int remoteKey() {
        return keys.remoteKey();
    }

    /** Returns its {@code ibv_mr}. */
    public long registration() {
        return keys.pointer();
    }

    public HostBuffer buffer() {
        return requireNonNull(held);
    }

    /**
     * Has an action run just before the registration is dropped, unless its node has been unlinked by then. A device
     * keeps a registration for as long as a memory window is bound to it, so such windows must close first.
     */
    public void beforeDrop(IntrusiveList.Node<Runnable> action) {
        dependents.addLast(action);
    }

    /** Ends one loan. Call it once for each {@link RegistrationCache#acquire}, even if the buffer has closed since. */
    public void release() {
        cache.release(this);
    }

    /** Makes a pin that was dropped stand for a new registration. */
    void renew(Allocation newAllocation, long newOffset, long newLength, Registrar.Keys newKeys) {
        allocation = newAllocation;
        offset = newOffset;
        length = newLength;
        keys = newKeys;
        dropped = false;
    }

    boolean serves(long wantedOffset, long wantedLength, Use wanted) {
        return (wanted == use || wanted == Use.SOURCE)
                && wantedOffset >= offset
                && wantedOffset + wantedLength <= offset + length;
    }
}
