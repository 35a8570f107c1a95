package org.fabric.prov.verbs.datagram;

import static java.util.Objects.requireNonNull;

import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;

/** The datagrams that the device has yet to send. Each has a chunk of the slab, whose number is its work id. */
final class Outbox {
    private final TransportHost host;
    private final QueuePair pair;
    private final Slab slab;
    private final Payload injected = new Payload();
    private final Datagram[] byChunk;
    private @Nullable Failure stopped;
    private long sent;

    private static final class Datagram {
        /** Null while the chunk is free. */
        @Nullable
        Destination to;

        /** Null for an inject. */
        @Nullable
        Operation operation;

        int length;
    }

    /** The slab has as many chunks as the pair's send queue has room. */
    Outbox(TransportHost host, QueuePair pair, Slab slab) {
        this.host = host;
        this.pair = pair;
        this.slab = slab;
        byChunk = Stream.generate(Datagram::new).limit(slab.available()).toArray(Datagram[]::new);
    }

    boolean inject(Destination to, HostBuffer buffer, long offset, int length) {
        boolean taken = send(to, injected.set(buffer, offset, length), null);
        injected.clear();
        return taken;
    }

    boolean post(Destination to, Operation operation) {
        return send(to, operation.payload(), operation);
    }

    void left(int chunk) {
        sent++;
        end(chunk, null);
    }

    void failed(int chunk, DeviceError error) {
        Datagram datagram = byChunk[chunk];
        end(
                chunk,
                error.explain("a datagram of " + datagram.length + " bytes to " + requireNonNull(datagram.to).source));
    }

    boolean isEmpty() {
        return slab.available() == byChunk.length;
    }

    long sent() {
        return sent;
    }

    void close(Failure why) {
        stop(why);
        slab.close();
    }

    /** Ends what is pending, once the pair has closed, and all that comes later. */
    void stop(Failure why) {
        stopped = why;
        IntStream.range(0, byChunk.length)
                .filter(chunk -> byChunk[chunk].to != null)
                .forEach(chunk -> end(chunk, why));
    }

    private boolean send(Destination to, Payload memory, @Nullable Operation operation) {
        int chunk = slab.take();
        if (chunk < 0) {
            return false;
        }
        Datagram datagram = byChunk[chunk];
        datagram.to = to;
        datagram.operation = operation;
        datagram.length = (int) memory.length();
        to.retain();
        if (stopped != null) {
            end(chunk, stopped);
            return true;
        }
        memory.copyTo(0, slab.bytes(), slab.index(chunk), datagram.length);
        if (operation != null) {
            operation.sourceCopied();
        }
        if (datagram.length <= pair.inlineBytes()) {
            pair.inline(slab.address(chunk), datagram.length);
        } else {
            pair.range(slab.address(chunk), datagram.length, slab.localKey());
        }
        try {
            pair.to(to.handle, to.queuePair, DatagramTransport.KEY).send(chunk);
        } catch (FabricException e) {
            end(chunk, Failure.of(e));
        }
        return true;
    }

    private void end(int chunk, @Nullable Failure failure) {
        Datagram datagram = byChunk[chunk];
        Destination to = requireNonNull(datagram.to);
        if (datagram.operation == null) {
            if (failure != null) {
                host.fault(to.source, failure);
            }
        } else if (failure == null) {
            host.complete(datagram.operation);
        } else {
            host.fail(datagram.operation, failure);
        }
        datagram.to = null;
        datagram.operation = null;
        to.release();
        slab.give(chunk);
        host.eased();
    }
}
