package org.fabric.prov.verbs.datagram;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.prov.verbs.device.Adapter;
import org.fabric.prov.verbs.device.Arrival;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.Port;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.verbs.DatagramOutbox;
import org.fabric.util.verbs.PortAttributes;
import org.fabric.util.verbs.Slab;

/**
 * The transport of a datagram endpoint. The device fills chunks of our own, each as long as any datagram can be. That
 * hides the prefix, and lets a receive be canceled, or be too short, without harm to the queue pair.
 */
public final class DatagramTransport implements Transport, QueuePair.Listener, ToolkitAddressVector.Listener {
    /** The Q_Key of all of libfabric's datagram endpoints. */
    static final int KEY = 0x11111111;

    /** The room for a routing header at the start of every receive, which its length includes. */
    private static final int PREFIX = 40;

    /** For the largest MTU that there is, as a port's may be raised. */
    private static final int CHUNK_BYTES = PREFIX + 4096;

    private static final Address ANYONE = Address.parse("verbs://unknown-sender");

    private final TransportHost host;
    private final QueuePair pair;
    private final Address address;
    private final Slab inbox;
    private final DatagramOutbox<Sender.Destination> outbox;
    private final Source anyone;
    private final Envelope envelope = new Envelope();
    private long sent;
    private long received;
    private long dropped;

    public DatagramTransport(TransportHost host, Adapter adapter, Port.GidEntry gid) {
        Info info = host.info();
        if (info.source().isPresent()) {
            throw new FabricException(
                    ErrorCode.ADDRESS_NOT_AVAILABLE,
                    "the device picks the address of a datagram endpoint, so it cannot be "
                            + info.source().get());
        }
        this.host = host;
        PortAttributes link = adapter.port().link();

        anyone = host.source(ANYONE);
        Deque<Runnable> undo = new ArrayDeque<>();
        try {
            inbox = adapter.openSlab(info.receiveQueueSize(), CHUNK_BYTES);
            undo.push(inbox::close);
            Slab outgoing = adapter.openSlab(info.transmitQueueSize(), link.mtuBytes());
            undo.push(outgoing::close);
            int partition = adapter.partitionKey();
            pair = adapter.openDatagram(
                    new QueuePair.Shape(info.transmitQueueSize(), info.receiveQueueSize(), 1), KEY, this);
            address = new DatagramAddress(gid.gid(), pair.number(), link.localId(), partition, link.serviceLevel())
                    .toAddress();
            outbox = new DatagramOutbox<>(host, outgoing, new Sender(adapter, gid.index(), pair, outgoing));
        } catch (FabricException e) {
            undo.forEach(Runnable::run);
            throw e;
        }
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public void start() {
        host.vector().addListener(this);
        while (inbox.available() > 0) {
            listen(inbox.take());
        }
    }

    @Override
    public boolean reaches(Address other) {
        return true;
    }

    @Override
    public Route route(Source source) {
        return outbox.route(source.address());
    }

    @Override
    public void inserted(PeerEntry peer) {
        // Its handle can wait for its first datagram.
    }

    @Override
    public void removed(PeerEntry peer) {
        outbox.remove(peer);
    }

    /** The adapter makes the progress. */
    @Override
    public int progress() {
        return 0;
    }

    @Override
    public long prepareToSleep() {
        return FOREVER;
    }

    @Override
    public boolean isFlushed() {
        return outbox.isEmpty();
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        sink.accept("verbs.datagrams.sent", sent);
        sink.accept("verbs.datagrams.received", received);
        sink.accept("verbs.datagrams.dropped", dropped);
    }

    @Override
    public void close(Failure why) {
        host.vector().removeListener(this);
        pair.close();
        outbox.close(why);
        inbox.close();
    }

    @Override
    public void transmitted(int chunk) {
        sent++;
        outbox.end(chunk, null);
    }

    @Override
    public void received(int chunk, Arrival arrival) {
        envelope.set(false, 0, false, 0, arrival.length() - PREFIX);
        received++;
        if (arrival.length() < PREFIX
                || !host.deliver(anyone, envelope, inbox.bytes(), inbox.index(chunk) + PREFIX, false)) {
            dropped++;
        }
        listen(chunk);
    }

    @Override
    public void failed(int chunk, boolean receive, DeviceError error) {
        if (!receive) {
            outbox.end(chunk, error.explain(outbox.describe(chunk)));
        } else if (error.isFlush()) {
            broke(error.explain("a receive of a datagram"));
        } else {
            dropped++;
            host.fault(null, error.explain("a receive of a datagram"));
            listen(chunk);
        }
    }

    /** The pair is of no more use. Sends fail from now on, and one fault tells the application why nothing arrives. */
    @Override
    public void broke(Failure why) {
        pair.close();
        outbox.stop(why);
        host.fault(null, why);
    }

    private void listen(int chunk) {
        try {
            pair.range(inbox.address(chunk), CHUNK_BYTES, inbox.localKey()).receive(chunk);
        } catch (FabricException e) {
            host.fault(null, Failure.of(e));
        }
    }
}
