package org.fabric.util.memory;

import java.util.Collections;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.MemoryRegion;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.util.lifecycle.Resource;
import org.fabric.util.match.Node;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/** A registered range of a buffer. */
@Internal
public final class Region extends Resource implements MemoryRegion {
    final Entry keyEntry = new Entry(this);
    final Entry bufferEntry = new Entry(this);

    private final Regions table;
    private final Span memory;
    private final Set<Access> access;
    private final RemoteRegion remote;
    private @Nullable Registration registration;

    /** A region's place in a table. */
    static final class Entry extends Node {
        final Region region;

        Entry(Region region) {
            this.region = region;
        }
    }

    Region(
            Engine engine,
            Regions table,
            Span memory,
            Set<Access> access,
            RemoteRegion remote,
            @Nullable Registration registration) {
        super(engine, "memory region");
        this.table = table;
        this.memory = memory;
        this.access = Collections.unmodifiableSet(access);
        this.remote = remote;
        this.registration = registration;
    }

    @Override
    public Span memory() {
        return memory;
    }

    @Override
    public Set<Access> access() {
        return access;
    }

    @Override
    public RemoteRegion remote() {
        return remote;
    }

    /** Returns whether a range that a peer names lies inside the region. */
    public boolean contains(long address, long length) {
        long offset = address - remote.base();
        return (offset | length) >= 0 && length <= remote.length() - offset;
    }

    /** Points a payload at a range for which {@link #contains} holds. */
    public void select(long address, long length, Payload payload) {
        payload.set(HostBuffer.of(memory.buffer()), memory.offset() + address - remote.base(), length);
    }

    @Override
    protected void release(String reason) {
        table.remove(this);
        if (registration != null) {
            registration.close();
            // A region that the application keeps must not keep the provider loaded.
            registration = null;
        }
    }
}
