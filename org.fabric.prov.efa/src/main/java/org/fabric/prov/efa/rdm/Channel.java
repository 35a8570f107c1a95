package org.fabric.prov.efa.rdm;

import java.util.ArrayDeque;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.device.PacketPool;
import org.fabric.prov.efa.device.Port;
import org.fabric.prov.efa.device.RawAddress;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Pin;
import org.jspecify.annotations.Nullable;

/** The queue pair and its packet buffers. It tells the links what the device has done. */
final class Channel implements Port.Listener {
    private static final int BATCH = 32;

    /** Empty polls after which the device counts as quiet: some round trips' worth. */
    private static final int PATIENCE = 1000;

    /** The headers of the next packet to leave. */
    final Packet outgoing = new Packet();

    private final RdmTransport transport;
    private final Dispatcher dispatcher;
    private final Port port;
    private final PacketPool pool;
    private final Work[] works;
    private final ArrayDeque<Work> idle = new ArrayDeque<>();

    /** Receive buffers that are kept from the device, so that it turns senders away. */
    private final int[] withheld;

    private int withheldCount;
    private int patience;
    private boolean closed;

    Channel(RdmTransport transport) {
        this.transport = transport;
        dispatcher = new Dispatcher(transport);
        Adapter adapter = transport.adapter;
        port = adapter.openReliable(transport.settings.sendPackets(), transport.settings.receivePackets());
        works = new Work[Math.min(port.sendDepth(), transport.settings.sendPackets())];
        withheld = new int[Math.min(port.receiveDepth(), transport.settings.receivePackets())];
        try {
            pool = adapter.openPool(
                    works.length + withheld.length, adapter.info().packetBytes());
        } catch (RuntimeException e) {
            port.close();
            throw e;
        }
        for (int number = 0; number < works.length; number++) {
            works[number] = new Work(number, pool.bytes(), pool.index(number));
            idle.addFirst(works[number]);
        }
        for (int packet = works.length; packet < works.length + withheld.length; packet++) {
            port.receive(packet, pool, packet);
        }
    }

    RawAddress address() {
        return port.address();
    }

    int packetBytes() {
        return pool.packetBytes();
    }

    int room() {
        return idle.size();
    }

    boolean isQuiet() {
        return patience == 0;
    }

    boolean isClosed() {
        return closed;
    }

    Work take(Link link) {
        return idle.removeLast().reset(link);
    }

    void give(Work work) {
        work.link = null;
        idle.addLast(work);
    }

    void send(Work work, Destination to) {
        patience = PATIENCE;
        transport.count(Statistic.PACKETS_SENT);
        port.send(work.number, to, pool, work.number, work.length);
    }

    /** Starts an RDMA of {@link Work#length} bytes, at an address under a pin or, with no pin, in the work's own buffer. */
    void copy(Work work, boolean write, @Nullable Pin pin, long address, long remoteAddress, int remoteKey) {
        patience = PATIENCE;
        transport.count(Statistic.RDMA_REQUESTS);
        Destination peer = work.link().destination;
        long local = pin == null ? pool.address(work.number) : address;
        int key = pin == null ? pool.localKey() : pin.localKey();
        if (write) {
            port.write(work.number, peer, local, work.length, key, remoteAddress, remoteKey);
        } else {
            port.read(work.number, peer, local, work.length, key, remoteAddress, remoteKey);
        }
    }

    int poll() {
        if (withheldCount > 0 && !transport.scheduler.isCongested() && !transport.host.isQueueFull()) {
            while (withheldCount > 0) {
                repost(withheld[--withheldCount], false);
            }
        }
        int count = port.poll(this, BATCH);
        patience = count > 0 ? PATIENCE : Math.max(0, patience - 1);
        return count;
    }

    long arm() {
        return port.arm();
    }

    @Nullable
    Gid sourceGid() {
        return port.sourceGid();
    }

    Failure explain(DeviceError error, String operation, Link link) {
        return port.explain(error, operation, link.destination.address(), link.hostId());
    }

    void close() {
        closed = true;
        port.close();
        pool.close();
    }

    @Override
    public void sent(long id) {
        Work work = works[(int) id];
        work.link().outbox.finished(work, null);
    }

    @Override
    public void sendFailed(long id, DeviceError error) {
        Work work = works[(int) id];
        work.link().outbox.finished(work, error);
    }

    @Override
    public void received(long id, int length, int sourceHandle, int sourceQueuePair) {
        transport.count(Statistic.PACKETS_RECEIVED);
        dispatcher.received(pool.bytes(), pool.index((int) id), length, sourceHandle, sourceQueuePair);
        repost((int) id, transport.scheduler.isCongested());
    }

    @Override
    public void written(long id, int length, int immediate, int sourceHandle, int sourceQueuePair) {
        dispatcher.written(length, immediate, sourceHandle, sourceQueuePair);
        if (id >= 0) {
            repost((int) id, transport.host.isQueueFull());
        }
    }

    /** Its sender's device has been told too, so the loss is the sender's to report. */
    @Override
    public void receiveFailed(long id, DeviceError error) {
        transport.count(Statistic.PACKETS_DROPPED);
        if (id >= 0) {
            repost((int) id, false);
        }
    }

    private void repost(int packet, boolean withhold) {
        if (withhold) {
            withheld[withheldCount++] = packet;
        } else {
            port.receive(packet, pool, packet);
        }
    }
}
