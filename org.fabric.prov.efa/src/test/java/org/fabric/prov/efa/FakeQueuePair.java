package org.fabric.prov.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import org.fabric.api.ErrorCode;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.Slab;

/** A queue pair on a {@link PacketWire}. It fails the test if its user overfills it, or reuses an id too early. */
final class FakeQueuePair implements EfaQueuePair {
    /** Runs before each poll. A close polls until it is done, and this lets the rest of the world go on meanwhile. */
    Runnable beforePoll = () -> {};

    private final PacketWire wire;
    private final FakeAdapter adapter;
    private final RawAddress address;
    private final int sendDepth;
    private final int receiveDepth;
    private final Set<Long> pendingSends = new HashSet<>();
    private final Queue<Receive> receives = new ArrayDeque<>();
    private final Queue<Consumer<Listener>> completions = new ArrayDeque<>();
    private Failure failure;
    private boolean closed;

    private record Receive(long id, Slab pool, int packet) {}

    FakeQueuePair(PacketWire wire, FakeAdapter adapter, RawAddress address, int sendDepth, int receiveDepth) {
        this.wire = wire;
        this.adapter = adapter;
        this.address = address;
        this.sendDepth = sendDepth;
        this.receiveDepth = receiveDepth;
    }

    int pendingSends() {
        return pendingSends.size();
    }

    boolean isClosed() {
        return closed;
    }

    boolean isWorking() {
        return !closed && failure == null;
    }

    /** Stops it as a fatal event does, after which no work request ends. */
    void stop() {
        failure = new Failure(ErrorCode.IO_ERROR, "the fake queue pair has failed");
    }

    /** Takes a packet, or returns false if no receive is posted. */
    boolean deliver(RawAddress from, ByteBuffer bytes) {
        Receive receive = receives.poll();
        if (receive == null) {
            return false;
        }
        receive.pool().bytes().put(receive.pool().index(receive.packet()), bytes.array());
        completions.add(listener -> listener.received(receive.id(), bytes.capacity(), from.gid(), from.queuePair()));
        return true;
    }

    void complete(long id, DeviceError error) {
        if (isWorking()) {
            completions.add(listener -> {
                pendingSends.remove(id);
                if (error == null) {
                    listener.sent(id);
                } else {
                    listener.sendFailed(id, error);
                }
            });
        }
    }

    @Override
    public RawAddress address() {
        return address;
    }

    @Override
    public int sendDepth() {
        return sendDepth;
    }

    @Override
    public int receiveDepth() {
        return receiveDepth;
    }

    @Override
    public void receive(long id, Slab pool, int packet) {
        assertThat(receives.size()).as("posted receives").isLessThan(receiveDepth);
        receives.add(new Receive(id, pool, packet));
    }

    @Override
    public void send(long id, Destination to, Slab pool, int packet, int length) {
        admit(id);
        assertThat(length).as("a packet's length").isLessThanOrEqualTo(pool.chunkBytes());
        byte[] bytes = new byte[length];
        pool.bytes().get(pool.index(packet), bytes);
        wire.send(this, id, to.address(), ByteBuffer.wrap(bytes));
    }

    @Override
    public void read(long id, Destination from, long local, int length, int localKey, long remote, int remoteKey) {
        admitRdma(id, length);
        wire.carry(this, id, from.address(), target -> {
            ByteBuffer own = adapter.memory(localKey, local, length, DeviceAccess.LOCAL_WRITE);
            ByteBuffer theirs = target.adapter.memory(remoteKey, remote, length, DeviceAccess.REMOTE_READ);
            return copy(own, theirs, false);
        });
    }

    @Override
    public void write(long id, Destination to, long local, int length, int localKey, long remote, int remoteKey) {
        admitRdma(id, length);
        wire.carry(this, id, to.address(), target -> {
            ByteBuffer own = adapter.memory(localKey, local, length, null);
            ByteBuffer theirs = target.adapter.memory(remoteKey, remote, length, DeviceAccess.REMOTE_WRITE);
            return copy(own, theirs, true);
        });
    }

    @Override
    public int poll(Listener listener, int max) {
        beforePoll.run();
        int count = 0;
        for (; count < max && !closed && !completions.isEmpty(); count++) {
            completions.remove().accept(listener);
        }
        return count;
    }

    @Override
    public void drain(Listener listener) {
        poll(listener, Integer.MAX_VALUE);
    }

    /** There is no descriptor to wake a sleeper, so there must be no sleep. */
    @Override
    public long arm() {
        return 0;
    }

    @Override
    public Failure failure() {
        return failure;
    }

    @Override
    public void close() {
        closed = true;
        wire.detach(this);
    }

    private void admit(long id) {
        assertThat(closed).as("the queue pair is closed").isFalse();
        assertThat(pendingSends.add(id)).as("the id is free").isTrue();
        assertThat(pendingSends.size()).as("pending sends").isLessThanOrEqualTo(sendDepth);
    }

    private void admitRdma(long id, int length) {
        admit(id);
        assertThat((long) length).isBetween(1L, adapter.info().maxRdmaBytes());
    }

    private static DeviceError copy(ByteBuffer own, ByteBuffer theirs, boolean write) {
        if (own == null || theirs == null) {
            return own == null ? PacketWire.BAD_LOCAL_KEY : PacketWire.BAD_REMOTE_KEY;
        }
        (write ? theirs : own).put(write ? own : theirs);
        return null;
    }
}
