package org.fabric.prov.efa.rdm;

import java.util.ArrayDeque;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.prov.efa.device.ErrorExplainer;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.transfer.Pool;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;

/** The queue pair and its packet buffers. It tells the links what the device has done. */
final class Channel implements EfaQueuePair.Listener {
    private static final int BATCH = 32;

    /** The deepest send queue of any device so far. See {@link SendSlots}. */
    private static final int SEND_DEPTH = 4096;

    /** Empty polls after which the device counts as quiet: some round trips' worth. */
    private static final int PATIENCE = 1000;

    /** The headers of the next packet to leave. */
    final Packet outgoing = new Packet();

    final SendSlots slots;

    private final RdmTransport transport;
    private final Dispatcher dispatcher;
    private final EfaQueuePair port;
    private final Slab pool;
    private final Pool<Work> spares = new Pool<>(Work::new);

    /** Requests that have found their peer gone, which their links have yet to be told. */
    private final ArrayDeque<Loss> losses = new ArrayDeque<>();

    /** Receive buffers that are kept from the device, so that it turns senders away. */
    private final int[] withheld;

    private int withheldCount;
    private int patience;
    private long failedReceives;
    private boolean closed;

    Channel(RdmTransport transport) {
        this.transport = transport;
        dispatcher = new Dispatcher(transport);
        Adapter adapter = transport.adapter;
        int sendPackets = transport.settings.sendPackets();
        port = adapter.openReliable(Math.max(sendPackets, SEND_DEPTH), transport.settings.receivePackets());
        withheld = new int[port.receiveDepth()];
        Slab receives = null;
        try {
            receives = adapter.openPool(port.receiveDepth(), adapter.info().packetBytes());
            slots = new SendSlots(adapter, Math.min(sendPackets, port.sendDepth()), port.sendDepth());
        } catch (RuntimeException e) {
            port.close();
            if (receives != null) {
                receives.close();
            }
            throw e;
        }
        pool = receives;
        for (int i = 0; i < Outbox.MAX_SHARE; i++) {
            spares.give(new Work());
        }
        for (int i = 0; i < port.receiveDepth(); i++) {
            repost(pool.take(), false);
        }
    }

    RawAddress address() {
        return port.address();
    }

    int packetBytes() {
        return pool.chunkBytes();
    }

    /** Returns why the device has stopped the queue pair, if it has. */
    @Nullable
    Failure failure() {
        return port.failure();
    }

    boolean isQuiet() {
        return patience == 0;
    }

    boolean isClosed() {
        return closed;
    }

    /** Returns a work that has no slot yet. */
    Work take(Link link) {
        return spares.take().reset(link);
    }

    void give(Work work) {
        work.link = null;
        spares.give(work);
    }

    void send(Work work, Destination to) {
        patience = PATIENCE;
        transport.count(Statistic.PACKETS_SENT);
        port.send(work.slot, to, slots.slabOf(work), work.chunk, work.length);
    }

    /**
     * Starts an RDMA of {@link Work#length} bytes, at an address under a pin or, with no pin, in the work's own buffer.
     */
    void copy(Work work, boolean write, @Nullable Pin pin, long address, long remoteAddress, int remoteKey) {
        patience = PATIENCE;
        transport.count(Statistic.RDMA_REQUESTS);
        Destination peer = work.link().destination();
        Slab own = slots.slabOf(work);
        long local = pin == null ? own.address(work.chunk) : address;
        int key = pin == null ? own.localKey() : pin.localKey();
        if (write) {
            port.write(work.slot, peer, local, work.length, key, remoteAddress, remoteKey);
        } else {
            port.read(work.slot, peer, local, work.length, key, remoteAddress, remoteKey);
        }
    }

    int poll() {
        if (closed) {
            return 0;
        }
        if (withheldCount > 0 && !transport.scheduler.isCongested() && !transport.host.isQueueFull()) {
            while (withheldCount > 0) {
                repost(withheld[--withheldCount], false);
            }
        }
        int count = port.poll(this, BATCH);
        while (!losses.isEmpty()) {
            reportLosses();
        }
        Failure failure = port.failure();
        if (failure != null) {
            stop(failure);
            return count + 1;
        }
        patience = count > 0 ? PATIENCE : Math.max(0, patience - 1);
        return count;
    }

    long arm() {
        return port.arm();
    }

    Failure explain(DeviceError error, String operation, Link link) {
        return new ErrorExplainer(transport.adapter, address())
                .ofTransmit(error, operation, link.address, link.hostId());
    }

    void close() {
        closed = true;
        port.close();
        pool.close();
        slots.close();
    }

    @Override
    public void sent(long id) {
        finished(id, null);
    }

    @Override
    public void sendFailed(long id, DeviceError error) {
        if (error.isPeerGone()) {
            losses.addLast(new Loss(id, error));
        } else {
            finished(id, error);
        }
    }

    @Override
    public void received(long id, int length, @Nullable Gid sourceGid, int sourceQueuePair) {
        transport.count(Statistic.PACKETS_RECEIVED);
        dispatcher.received(pool.bytes(), pool.index((int) id), length, sourceGid, sourceQueuePair);
        repost((int) id, transport.scheduler.isCongested());
    }

    @Override
    public void written(long id, int length, int immediate, @Nullable Gid sourceGid, int sourceQueuePair) {
        dispatcher.written(length, immediate, sourceGid, sourceQueuePair);
        if (id >= 0) {
            repost((int) id, transport.host.isQueueFull());
        }
    }

    @Override
    public void receiveFailed(long id, DeviceError error) {
        transport.count(Statistic.PACKETS_DROPPED);
        // Ever more rarely, so that a device which fails them all cannot flood the queue.
        if (Long.bitCount(++failedReceives) == 1) {
            Failure cause = new ErrorExplainer(transport.adapter, address()).ofReceive(error);
            transport.host.fault(
                    null, new Failure(cause.code(), cause.message() + "; packets lost so far: " + failedReceives));
        }
        if (id >= 0) {
            repost((int) id, false);
        }
    }

    /**
     * The device keeps no order between the completions of sends and those of receives. What a peer had sent before it
     * went may so lie behind the news of its end, and would be turned away if that were acted on first.
     */
    private void reportLosses() {
        int known = losses.size();
        port.drain(this);
        for (int i = 0; i < known; i++) {
            Loss loss = losses.removeFirst();
            finished(loss.slot, loss.error);
        }
    }

    /** Delivers what had arrived, and then ends all that needs the device. */
    private void stop(Failure why) {
        port.drain(this);
        losses.clear();
        closed = true;
        port.close();
        transport.host.fault(null, why);
        transport.links.failAll(why);
    }

    private void finished(long slot, @Nullable DeviceError error) {
        Work work = slots.get(slot);
        work.link().outbox.finished(work, error);
    }

    private void repost(int packet, boolean withhold) {
        if (withhold) {
            withheld[withheldCount++] = packet;
        } else {
            port.receive(packet, pool, packet);
        }
    }

    private record Loss(long slot, DeviceError error) {}
}
