package org.fabric.util.memory;

import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.Domain;
import org.fabric.api.FabricException;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.util.libc.Libc;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The regions of a domain, by key. A look-up is a binary search, and allocates nothing. The engine's lock guards it.
 */
@Internal
public final class Regions {
    private final Engine engine;
    private final BufferGate gate;
    private final Registration.Factory device;
    private final List<Region> byKey = new ArrayList<>();
    private final Set<Listener> listeners = new LinkedHashSet<>();

    /** A server of peers' accesses. */
    public interface Listener {
        /** Stops every access to a region before it returns. */
        void regionClosed(Region region);
    }

    public Regions(Engine engine, BufferGate gate, Registration.Factory device) {
        this.device = device;
        this.engine = engine;
        this.gate = gate;
        gate.add(this::bufferClosed);
    }

    /** Registers memory, as {@link Domain#register(Span, Set)} specifies. */
    public Region register(Span memory, Set<Access> rights) {
        Set<Access> access = EnumSet.noneOf(Access.class);
        access.addAll(rights);
        boolean write =
                access.contains(Access.REMOTE_WRITE) || access.contains(Access.RECV) || access.contains(Access.READ);
        HostBuffer buffer = gate.admit(memory.buffer(), memory.offset(), memory.length(), write);
        if (!buffer.isDirect() && (access.contains(Access.REMOTE_READ) || access.contains(Access.REMOTE_WRITE))) {
            throw FabricException.invalid(
                    "peers cannot be given access to a %s; use Buffers.allocate or a direct ByteBuffer", buffer);
        }
        Registration registration = device.register(buffer, memory.offset(), memory.length(), access);
        RemoteRegion remote = registration == null
                ? new RemoteRegion(0, unusedKey(), memory.length())
                : new RemoteRegion(registration.base(), registration.key(), memory.length());
        Region region = new Region(engine, this, memory, access, remote, registration);
        byKey.add(-indexOf(remote.key()) - 1, region);
        return region;
    }

    private long unusedKey() {
        long key;
        do {
            key = Libc.random();
        } while (indexOf(key) >= 0);
        return key;
    }

    public @Nullable Region find(long key) {
        int index = indexOf(key);
        return index < 0 ? null : byKey.get(index);
    }

    public void addListener(Listener listener) {
        listeners.add(listener);
    }

    public void removeListener(Listener listener) {
        listeners.remove(listener);
    }

    void remove(Region region) {
        byKey.remove(indexOf(region.remote().key()));
        listeners.forEach(listener -> listener.regionClosed(region));
    }

    private void bufferClosed(HostBuffer buffer) {
        byKey.stream()
                .filter(region -> buffer.equals(region.memory().buffer()))
                .toList()
                .forEach(region -> region.close("its buffer was closed"));
    }

    /** Answers as {@link Collections#binarySearch} does, which would box the key. */
    private int indexOf(long key) {
        int low = 0;
        int high = byKey.size();
        while (low < high) {
            int middle = (low + high) >>> 1;
            long found = byKey.get(middle).remote().key();
            if (found == key) {
                return middle;
            } else if (found < key) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return -low - 1;
    }
}
