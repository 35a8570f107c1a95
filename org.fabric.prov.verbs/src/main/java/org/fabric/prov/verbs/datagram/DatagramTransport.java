package org.fabric.prov.verbs.datagram;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.prov.verbs.device.DatagramAdapter;
import org.fabric.prov.verbs.device.DatagramAdapter.DatagramQueuePair;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.DeviceWatcher;
import org.fabric.prov.verbs.device.Port;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.RegisteredMemory;
import org.fabric.prov.verbs.device.RemoteAccess;
import org.fabric.prov.verbs.device.WorkCompletion;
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
import org.jspecify.annotations.Nullable;

/**
 * The transport of a datagram endpoint. The device fills chunks of our own, each as long as any datagram can be. That
 * hides the prefix, and lets a receive be canceled, or be too short, without harm to the queue pair.
 */
public final class DatagramTransport
        implements Transport, QueuePair.Listener, DeviceWatcher, ToolkitAddressVector.Listener {

    /** The room for a routing header at the start of every receive, which its length includes. */
    private static final int PREFIX = 40;

    /** A chunk fits the largest MTU that there is, because a port's MTU may be raised. */
    private static final int CHUNK_BYTES = PREFIX + 4096;

    private static final Address ANYONE = Address.parse("verbs://unknown-sender");

    private final TransportHost host;
    private final DatagramAdapter adapter;
    private final Port.GidEntry gid;
    private final int localId;
    private final DatagramSender sender;
    private final DatagramQueuePair pair;
    private final Address address;
    private final Slab inbox;
    private final DatagramOutbox<DatagramSender.Destination> outbox;
    private final Source anyone;
    private final Envelope envelope = new Envelope();
    private long sent;
    private long received;
    private long dropped;

    /** Why the address does not work now, if it does not. */
    private @Nullable Failure outage;

    private boolean broken;

    /** Takes the port as it is now, and the GID that the endpoint is to have. */
    public DatagramTransport(TransportHost host, DatagramAdapter adapter, PortAttributes link, Port.GidEntry gid) {
        Info info = host.info();
        if (info.source().isPresent()) {
            throw new FabricException(
                    ErrorCode.ADDRESS_NOT_AVAILABLE,
                    "the device picks the address of a datagram endpoint, so it cannot be "
                            + info.source().get());
        }
        this.host = host;
        this.adapter = adapter;
        this.gid = gid;
        localId = link.localId();
        RegisteredMemory memory = adapter.protectionDomains().memory(RemoteAccess.NONE);

        anyone = host.source(ANYONE);
        Deque<Runnable> undo = new ArrayDeque<>();
        try {
            inbox = memory.openSlab(info.receiveQueueSize(), CHUNK_BYTES);
            undo.push(inbox::close);
            Slab outgoing = memory.openSlab(info.transmitQueueSize(), link.mtuBytes());
            undo.push(outgoing::close);
            int partition = adapter.partitionKey();
            pair = adapter.openDatagram(
                    new QueuePair.Shape(info.transmitQueueSize(), info.receiveQueueSize(), 1),
                    DatagramAddress.Q_KEY,
                    this);
            address = new DatagramAddress(gid.gid(), pair.number(), link.localId(), partition, link.serviceLevel())
                    .toAddress();
            sender = new DatagramSender(adapter, gid.index(), pair, outgoing);
            outbox = new DatagramOutbox<>(host, outgoing, sender);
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
        adapter.addWatcher(this);
        while (inbox.available() > 0 && !broken) {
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
        // A peer's address handle is made when the first datagram is sent to it.
    }

    @Override
    public void removed(PeerEntry peer) {
        outbox.remove(peer);
    }

    /** The adapter polls the queue pair. */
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
    public long drained() {
        return sent;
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
        adapter.removeWatcher(this);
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
    public void received(int chunk, WorkCompletion completion) {
        envelope.set(false, 0, false, 0, completion.length() - PREFIX);
        received++;
        if (completion.length() < PREFIX
                || !host.deliver(anyone, envelope, inbox.bytes(), inbox.index(chunk) + PREFIX, false)) {
            dropped++;
        }
        listen(chunk);
    }

    @Override
    public void failed(int chunk, boolean receive, DeviceError error) {
        if (!receive) {
            outbox.end(chunk, error.explain(outbox.describe(chunk)));
            resumeSending();
        } else if (error.isFlush()) {
            broke(error.explain("a receive of a datagram"));
        } else {
            dropped++;
            host.fault(null, error.explain("a receive of a datagram"));
            listen(chunk);
        }
    }

    /** The queue pair is of no more use. One fault says why, and the endpoint closes, so that no receive waits in vain. */
    @Override
    public void broke(Failure why) {
        if (!broken) {
            broken = true;
            pair.close();
            outbox.stop(why);
            host.fault(null, why);
            adapter.later(() -> host.closeEndpoint(why.message()));
        }
    }

    /** A device drops datagrams in silence while its port is down, or no longer has the address that they name. */
    @Override
    public void portChanged() {
        Failure before = outage;
        try {
            outage = findOutage(adapter.queryPort());
        } catch (FabricException e) {
            outage = Failure.of(e);
        }
        if (outage != null && before == null) {
            host.fault(null, outage);
        }
    }

    @Override
    public void deviceLost(Failure why) {
        broke(why);
    }

    private @Nullable Failure findOutage(Port port) {
        Optional<Port.GidEntry> place = port.gids().stream()
                .filter(entry ->
                        entry.routable() == gid.routable() && entry.gid().equals(gid.gid()))
                .findFirst();
        place.ifPresent(entry -> sender.useGid(entry.index()));
        String start =
                "datagrams to and from " + address + " are lost while port " + port.number() + " of " + port.device();
        if (!port.link().active()) {
            return new Failure(ErrorCode.NETWORK_DOWN, start + " is down");
        }
        if (place.isEmpty() || port.link().localId() != localId) {
            String lost = place.isEmpty() ? "GID " + gid.gid() : "LID " + localId;
            return new Failure(
                    ErrorCode.ADDRESS_NOT_AVAILABLE,
                    start + " lacks its " + lost + "; open another endpoint, and give peers its address");
        }
        return null;
    }

    private void resumeSending() {
        try {
            pair.resumeSending();
        } catch (FabricException e) {
            broke(Failure.of(e));
        }
    }

    private void listen(int chunk) {
        try {
            pair.range(inbox.address(chunk), CHUNK_BYTES, inbox.localKey()).receive(chunk);
        } catch (FabricException e) {
            broke(Failure.of(e));
        }
    }
}
