package org.fabric.prov.efa.datagram;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.prov.efa.device.ErrorExplainer;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.verbs.DatagramOutbox;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The transport of a datagram endpoint. Bytes are copied through registered packet buffers in both directions, so the
 * application never sees the prefix. A buffer's number is the id of its work request.
 */
public final class DatagramTransport implements Transport, EfaQueuePair.Listener, ToolkitAddressVector.Listener {
    /** The room for a routing header that the device skips at the start of every receive, and counts in its length. */
    private static final int PREFIX = 40;

    private final TransportHost host;
    private final EfaQueuePair queuePair;
    private final ErrorExplainer errors;
    private final Slab packets;
    private final DatagramOutbox<Destination> outbox;
    private final DatagramPeers peers;
    private final Envelope envelope = new Envelope();
    private long received;
    private long dropped;
    private boolean stopped;

    public DatagramTransport(TransportHost host, Adapter adapter) {
        Info info = host.info();
        this.host = host;
        queuePair = adapter.openDatagram(info.transmitQueueSize(), info.receiveQueueSize());
        errors = new ErrorExplainer(adapter, queuePair.address());
        Deque<Runnable> undo = new ArrayDeque<>(List.of(queuePair::close));
        try {
            packets = adapter.openPool(
                    queuePair.receiveDepth(), PREFIX + adapter.info().packetBytes());
            undo.push(packets::close);
            Slab outgoing =
                    adapter.openPool(queuePair.sendDepth(), adapter.info().packetBytes());
            peers = new DatagramPeers(host, adapter, queuePair, outgoing);
            outbox = new DatagramOutbox<>(host, outgoing, peers);
        } catch (RuntimeException e) {
            undo.forEach(Runnable::run);
            throw e;
        }
    }

    @Override
    public Address address() {
        return queuePair.address().toAddress();
    }

    @Override
    public void start() {
        for (int i = 0; i < queuePair.receiveDepth(); i++) {
            listen(packets.take());
        }
        host.vector().addListener(this);
        host.vector().entries().forEach(this::inserted);
    }

    /** No peer is ever found dead, so every address counts as live. */
    @Override
    public boolean reaches(Address address) {
        return true;
    }

    @Override
    public Route route(Source source) {
        return outbox.route(source.address());
    }

    /** Makes the route at once, so that the device can name this peer as a sender. */
    @Override
    public void inserted(PeerEntry peer) {
        try {
            outbox.route(peer.address());
        } catch (FabricException e) {
            // The insertion stands for the vector's other endpoints. A send to this peer tries again, and throws.
            LoggerFactory.getLogger(DatagramTransport.class).debug("no route to {} yet: {}", peer, e.getMessage());
        }
    }

    @Override
    public void removed(PeerEntry peer) {
        Destination destination = outbox.remove(peer);
        if (destination != null) {
            peers.forget(destination);
        }
    }

    @Override
    public int progress() {
        int work = queuePair.poll(this, Integer.MAX_VALUE);
        Failure failure = queuePair.failure();
        if (failure == null || stopped) {
            return work;
        }
        stopped = true;
        queuePair.drain(this);
        queuePair.close();
        host.fault(null, failure);
        outbox.stop(failure);
        return work + 1;
    }

    @Override
    public long prepareToSleep() {
        long nanos = queuePair.arm();
        return progress() > 0 ? 0 : nanos;
    }

    @Override
    public boolean isFlushed() {
        return outbox.isEmpty();
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        sink.accept("efa.packets.sent", peers.sent());
        sink.accept("efa.packets.received", received);
        sink.accept("efa.packets.dropped", dropped);
    }

    @Override
    public void close(Failure why) {
        host.vector().removeListener(this);
        queuePair.close();
        outbox.close(why);
        packets.close();
    }

    @Override
    public void sent(long id) {
        outbox.end((int) id, null);
    }

    @Override
    public void sendFailed(long id, DeviceError error) {
        RawAddress to = outbox.destinationOf((int) id).address();
        outbox.end((int) id, errors.ofTransmit(error, "a datagram", to, 0));
    }

    @Override
    public void received(long id, int length, @Nullable Gid sourceGid, int sourceQueuePair) {
        int packet = (int) id;
        received++;
        boolean taken = length >= PREFIX
                && host.deliver(
                        peers.source(sourceGid, sourceQueuePair),
                        envelope.set(false, 0, false, 0, length - PREFIX),
                        packets.bytes(),
                        packets.index(packet) + PREFIX,
                        false);
        dropped += taken ? 0 : 1;
        listen(packet);
    }

    @Override
    public void written(long id, int length, int immediate, @Nullable Gid sourceGid, int sourceQueuePair) {
        throw new IllegalStateException("a datagram queue pair cannot be written to");
    }

    @Override
    public void receiveFailed(long id, DeviceError error) {
        dropped++;
        host.fault(null, errors.ofReceive(error));
        listen((int) id);
    }

    private void listen(int packet) {
        queuePair.receive(packet, packets, packet);
    }
}
