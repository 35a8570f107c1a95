package org.fabric.itest.efa;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.fabric.api.Peer;
import org.fabric.api.Settings;
import org.fabric.api.Threading;
import org.fabric.itest.faults.Station;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.Adapters;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Handshake;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Engine;
import org.fabric.util.settings.ToolkitSettings;
import org.fabric.util.verbs.CacheLimits;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Slab;

/** A bare queue pair, which sends a station whatever packets a test makes up, and drops the answers. */
final class RawPeer implements EfaQueuePair.Listener, AutoCloseable {
    private static final int DEPTH = 32;
    private static final int OUTGOING = DEPTH;
    private static final int READ = DEPTH + 1;

    /** This queue pair, as the station knows it. */
    final Peer peer;

    /** How many messages and atomics the station has sent it. */
    int requests;

    /** The reason of each ABORT that the station has sent it. */
    final List<Integer> aborts = new ArrayList<>();

    /** The last long-read message that the station has offered it. */
    Packet offer;

    private final Station station;
    private final EfaQueuePair queuePair;
    private final Slab pool;
    private final Destination destination;
    private DeviceError refusal;

    /** Whether the device has yet to finish the last send or read. */
    private boolean pending;

    /** It has no receive posted, until it {@linkplain #listen() listens}. */
    RawPeer(Adapter adapter, Station station) {
        this.station = station;
        queuePair = adapter.openReliable(DEPTH, DEPTH);
        pool = adapter.openPool(DEPTH + 1, adapter.info().packetBytes());
        destination = adapter.destination(RawAddress.of(station.endpoint.address()));
        peer = station.peers.insert(queuePair.address().toAddress());
    }

    RawPeer listen() {
        for (int packet = 0; packet < DEPTH; packet++) {
            queuePair.receive(packet, pool, packet);
        }
        return this;
    }

    /** Opens the first device for this thread. */
    static Adapter openAdapter() {
        Engine engine = new Engine(Threading.DOMAIN, ToolkitSettings.from(Settings.system()), Clock.SYSTEM);
        engine.lock();
        Adapters adapters = new Adapters();
        return adapters.open(adapters.all().get(0), engine, new CacheLimits(0, 0), "");
    }

    /** Starts a packet that says truly who sends it. */
    Packet header(PacketType type) {
        return new Packet().reset(type).from(queuePair.address(), false);
    }

    void shakeHands(Set<Handshake.Feature> features) throws InterruptedException {
        send(header(PacketType.EAGER_RTW), 0);
        Handshake handshake = new Handshake(features, queuePair.address().connectionId(), 0, 0xefa2);
        send(header(PacketType.HANDSHAKE).withHandshake(handshake), 0);
    }

    /** Sends headers, and a payload of zeros. */
    void send(Packet header, int payloadLength) throws InterruptedException {
        ByteBuffer bytes = ByteBuffer.allocate(header.headerSize() + payloadLength);
        header.write(bytes, 0);
        send(bytes.array());
    }

    /** Returns once the station has dealt with the packet. */
    void send(byte... packet) throws InterruptedException {
        long before = Efa.count(station, "efa.packets.received");
        pool.bytes().put(pool.index(OUTGOING), packet);
        pending = true;
        queuePair.send(OUTGOING, destination, pool, OUTGOING, packet.length);
        runUntil(() -> !pending && Efa.count(station, "efa.packets.received") > before);
    }

    /** Returns whether the station's device lets it read a byte. */
    boolean canRead(long address, long key) throws InterruptedException {
        refusal = null;
        pending = true;
        queuePair.read(READ, destination, pool.address(OUTGOING), 1, pool.localKey(), address, (int) key);
        runUntil(() -> !pending);
        return refusal == null;
    }

    /** Lets both ends make progress. */
    void runUntil(Station.Condition condition) throws InterruptedException {
        station.runUntil("the raw peer's condition", () -> {
            queuePair.drain(this);
            return condition.holds();
        });
    }

    @Override
    public void close() {
        queuePair.close();
        pool.close();
        destination.close();
    }

    @Override
    public void sent(long id) {
        pending = false;
    }

    @Override
    public void received(long id, int length, Gid sourceGid, int sourceQueuePair) {
        requests += Packet.isOrdered(pool.bytes(), pool.index((int) id)) ? 1 : 0;
        Packet packet = new Packet().read(pool.bytes(), pool.index((int) id), length);
        if (packet.type() == PacketType.ABORT) {
            aborts.add(packet.getInt(Field.REASON));
        } else if (packet.type() == PacketType.LONGREAD_RTM) {
            offer = packet;
        }
        queuePair.receive(id, pool, (int) id);
    }

    @Override
    public void written(long id, int length, int immediate, Gid sourceGid, int sourceQueuePair) {
        throw new AssertionError("a write with an immediate, which the provider never makes");
    }

    @Override
    public void sendFailed(long id, DeviceError error) {
        if (id != READ || !error.isBadRemoteKey()) {
            throw new AssertionError(error);
        }
        refusal = error;
        pending = false;
    }

    @Override
    public void receiveFailed(long id, DeviceError error) {
        throw new AssertionError(error);
    }
}
