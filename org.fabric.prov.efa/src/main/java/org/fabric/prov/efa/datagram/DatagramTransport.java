package org.fabric.prov.efa.datagram;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.device.Port;
import org.fabric.prov.efa.device.RawAddress;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.verbs.DatagramOutbox;
import org.fabric.util.verbs.Slab;
import org.slf4j.LoggerFactory;

/**
 * The transport of a datagram endpoint. Bytes are copied through registered packets in both directions, which hides the prefix. A packet's number is its work id.
 */
public final class DatagramTransport implements Transport, Port.Listener, ToolkitAddressVector.Listener {
    /** The room for a routing header that the device skips at the start of every receive, and counts in its length. */
    private static final int PREFIX = 40;

    private final TransportHost host;
    private final Port port;
    private final Slab packets;
    private final DatagramOutbox<Peers.Link> outbox;
    private final Peers peers;
    private final Envelope envelope = new Envelope();
    private long received;
    private long dropped;
    private boolean stopped;

    public DatagramTransport(TransportHost host, Adapter adapter) {
        Info info = host.info();
        this.host = host;
        port = adapter.openDatagram(info.transmitQueueSize(), info.receiveQueueSize());
        Deque<Runnable> undo = new ArrayDeque<>(List.of(port::close));
        try {
            packets = adapter.openPool(
                    port.receiveDepth(), PREFIX + adapter.info().packetBytes());
            undo.push(packets::close);
            Slab outgoing = adapter.openPool(port.sendDepth(), adapter.info().packetBytes());
            peers = new Peers(host, adapter, port, outgoing);
            outbox = new DatagramOutbox<>(host, outgoing, peers);
        } catch (RuntimeException e) {
            undo.forEach(Runnable::run);
            throw e;
        }
    }

    @Override
    public Address address() {
        return port.address().toAddress();
    }

    @Override
    public void start() {
        for (int i = 0; i < port.receiveDepth(); i++) {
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
        Peers.Link link = outbox.remove(peer);
        if (link != null) {
            peers.forget(link);
        }
    }

    @Override
    public int progress() {
        int work = port.poll(this, Integer.MAX_VALUE);
        Failure failure = port.failure();
        if (failure == null || stopped) {
            return work;
        }
        stopped = true;
        port.drain(this);
        port.close();
        host.fault(null, failure);
        outbox.stop(failure);
        return work + 1;
    }

    @Override
    public long prepareToSleep() {
        long nanos = port.arm();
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
        port.close();
        outbox.close(why);
        packets.close();
    }

    @Override
    public void sent(long id) {
        outbox.end((int) id, null);
    }

    @Override
    public void sendFailed(long id, DeviceError error) {
        RawAddress to = outbox.destinationOf((int) id).destination().address();
        outbox.end((int) id, port.explain(error, "a datagram", to, 0));
    }

    @Override
    public void received(long id, int length, int sourceHandle, int sourceQueuePair) {
        int packet = (int) id;
        received++;
        boolean taken = length >= PREFIX
                && host.deliver(
                        peers.source(port.sourceGid(), sourceQueuePair),
                        envelope.set(false, 0, false, 0, length - PREFIX),
                        packets.bytes(),
                        packets.index(packet) + PREFIX,
                        false);
        dropped += taken ? 0 : 1;
        listen(packet);
    }

    @Override
    public void written(long id, int length, int immediate, int sourceHandle, int sourceQueuePair) {
        throw new IllegalStateException("a datagram queue pair cannot be written to");
    }

    @Override
    public void receiveFailed(long id, DeviceError error) {
        dropped++;
        host.fault(null, port.explain(error, "a receive", null, 0));
        listen((int) id);
    }

    private void listen(int packet) {
        port.receive(packet, packets, packet);
    }
}
