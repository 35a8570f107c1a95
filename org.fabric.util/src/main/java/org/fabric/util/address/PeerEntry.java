package org.fabric.util.address;

import org.fabric.api.Address;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/** A peer in a {@link ToolkitAddressVector}, with what the endpoints on that vector have learnt about it. */
public final class PeerEntry implements Peer {
    private final ToolkitAddressVector vector;
    private volatile Address address;
    private final int index;
    private volatile long id;
    private boolean removed;
    private volatile boolean failed;
    private long incarnation;
    private @Nullable Object memo;

    PeerEntry(ToolkitAddressVector vector, Address address, int index) {
        this.vector = vector;
        this.address = address;
        this.index = index;
        this.id = index;
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public long id() {
        return id;
    }

    /** Returns a small number that no other peer in the vector has. */
    public int index() {
        return index;
    }

    /** Returns which of the endpoints that have had the address this peer stands for, or 0 before first contact. */
    public long incarnation() {
        return incarnation;
    }

    public void identify(long found) {
        incarnation = found;
    }

    /** Returns what the endpoint that last used this peer has left here, to spare itself a look-up. */
    public @Nullable Object memo() {
        return memo;
    }

    public void remember(@Nullable Object value) {
        memo = value;
    }

    @Override
    public boolean hasFailed() {
        return failed;
    }

    public void markFailed() {
        failed = true;
    }

    @Override
    public String toString() {
        return address.withoutSecret().toString();
    }

    boolean isIn(ToolkitAddressVector other) {
        return vector.equals(other) && !removed;
    }

    boolean isRemoved() {
        return removed;
    }

    void setAddress(Address withSecret) {
        address = withSecret;
    }

    void setId(long newId) {
        id = newId;
    }

    void markRemoved() {
        removed = true;
    }
}
