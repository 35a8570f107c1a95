package org.fabric.util.verbs;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a datagram endpoint: a route to each peer, and the datagrams that the device has yet to send.
 * Each is copied to a chunk of a slab, which for one packet is cheaper than registering the application's memory.
 *
 * @param <D> what the device needs to reach one peer
 */
public final class DatagramOutbox<D> {
    private final TransportHost host;
    private final Slab slab;
    private final Wire<D> wire;
    private final Map<Address, Path> paths = new HashMap<>();
    private final List<Datagram> byChunk;
    private final Payload injected = new Payload();
    private @Nullable Failure stopped;

    /** The device's part. Opening and sending may throw a {@link FabricException}. */
    public interface Wire<D> {
        D open(Address address);

        /** Posts the start of a chunk, whose number is the work id. */
        void send(D to, int chunk, int length);

        /** Called once the peer is removed and its last datagram has left. */
        void close(D destination);
    }

    /** Takes over the slab, which has as many chunks as the device's send queue has room. */
    public DatagramOutbox(TransportHost host, Slab slab, Wire<D> wire) {
        this.host = host;
        this.slab = slab;
        this.wire = wire;
        byChunk = Stream.generate(Datagram::new).limit(slab.capacity()).toList();
    }

    public Route route(Address address) {
        return paths.computeIfAbsent(address, key -> new Path(wire.open(key), host.source(key)));
    }

    /** Ends the route to a peer, and returns its destination if it had one. */
    public @Nullable D remove(Peer peer) {
        Path path = paths.remove(peer.address());
        if (path == null) {
            return null;
        }
        // The toolkit forgets a source, and so its route, only when it has failed.
        host.fail(path.source, Failure.canceled("the peer " + peer + " was removed"));
        path.release();
        return path.destination;
    }

    public D destinationOf(int chunk) {
        return requireNonNull(byChunk.get(chunk).path).destination;
    }

    /** Names a pending datagram, for an error message. */
    public String describe(int chunk) {
        Datagram datagram = byChunk.get(chunk);
        return "a datagram of " + datagram.length + " bytes to " + requireNonNull(datagram.path).source;
    }

    /** Ends a datagram that the device has sent, or has failed to. */
    public void end(int chunk, @Nullable Failure failure) {
        Datagram datagram = byChunk.get(chunk);
        Path path = requireNonNull(datagram.path);
        if (datagram.operation == null) {
            if (failure != null) {
                host.fault(path.source, failure);
            }
        } else if (failure == null) {
            host.complete(datagram.operation);
        } else {
            host.fail(datagram.operation, failure);
        }
        datagram.path = null;
        datagram.operation = null;
        path.release();
        slab.give(chunk);
        host.eased();
    }

    public boolean isEmpty() {
        return slab.available() == slab.capacity();
    }

    /** Fails what is pending, once the queue pair has closed, and all that comes later. */
    public void stop(Failure why) {
        stopped = why;
        for (int chunk = 0; chunk < byChunk.size(); chunk++) {
            if (byChunk.get(chunk).path != null) {
                end(chunk, why);
            }
        }
    }

    /** The queue pair must have closed. */
    public void close(Failure why) {
        stop(why);
        slab.close();
        paths.values().forEach(Path::release);
        paths.clear();
    }

    private boolean send(Path path, Payload memory, @Nullable Operation operation) {
        int chunk = slab.take();
        if (chunk < 0) {
            return false;
        }
        Datagram datagram = byChunk.get(chunk);
        datagram.path = path;
        datagram.operation = operation;
        datagram.length = (int) memory.length();
        path.users++;
        if (stopped != null) {
            end(chunk, stopped);
            return true;
        }
        memory.copyTo(0, slab.bytes(), slab.index(chunk), datagram.length);
        if (operation != null) {
            operation.sourceCopied();
        }
        try {
            wire.send(path.destination, chunk, datagram.length);
        } catch (FabricException e) {
            end(chunk, Failure.of(e));
        }
        return true;
    }

    private final class Datagram {
        /** Null while the chunk is free. */
        @Nullable
        Path path;

        /** Null for an inject. */
        @Nullable
        Operation operation;

        int length;
    }

    private final class Path implements Route {
        final D destination;
        final Source source;

        /** Its peer, and each of its pending datagrams. */
        int users = 1;

        Path(D destination, Source source) {
            this.destination = destination;
            this.source = source;
        }

        @Override
        public boolean connect() {
            return true;
        }

        @Override
        public boolean inject(
                boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
            boolean taken = send(this, injected.set(buffer, offset, length), null);
            injected.clear();
            return taken;
        }

        @Override
        public boolean post(Operation operation) {
            return send(this, operation.payload(), operation);
        }

        void release() {
            if (--users == 0) {
                wire.close(destination);
            }
        }
    }
}
