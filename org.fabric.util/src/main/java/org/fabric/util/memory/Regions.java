package org.fabric.util.memory;

import java.util.EnumSet;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.Domain;
import org.fabric.api.FabricException;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.util.libc.Libc;
import org.fabric.util.match.MatchTable;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/** The regions of a domain, hashed by key and by buffer. A look-up allocates nothing. The engine's lock guards it. */
@Internal
public final class Regions {
    private final Engine engine;
    private final BufferGate gate;
    private final Registration.Factory device;
    private final Listener listener;
    private final MatchTable<Region.Entry> byKey = new MatchTable<>();
    private final MatchTable<Region.Entry> byBuffer = new MatchTable<>();

    /** A server of peers' accesses. */
    public interface Listener {
        /** Stops every access to a region before it returns. */
        void regionClosed(Region region);
    }

    public Regions(Engine engine, BufferGate gate, Registration.Factory device, Listener listener) {
        this.listener = listener;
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
        byKey.append(region.keyEntry, null, remote.key());
        byBuffer.append(region.bufferEntry, buffer, 0);
        return region;
    }

    private long unusedKey() {
        long key;
        do {
            key = Libc.random();
        } while (find(key) != null);
        return key;
    }

    public @Nullable Region find(long key) {
        Region.Entry entry = byKey.first(null, key);
        return entry == null ? null : entry.region;
    }

    void remove(Region region) {
        byKey.remove(region.keyEntry);
        byBuffer.remove(region.bufferEntry);
        listener.regionClosed(region);
    }

    private void bufferClosed(HostBuffer buffer) {
        for (Region.Entry entry = byBuffer.first(buffer, 0); entry != null; entry = byBuffer.first(buffer, 0)) {
            entry.region.close("its buffer was closed");
        }
    }
}
