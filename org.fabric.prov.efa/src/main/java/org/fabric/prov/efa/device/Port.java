package org.fabric.prov.efa.device;

import java.nio.ByteBuffer;
import java.util.Objects;
import org.fabric.api.ErrorCode;
import org.fabric.prov.efa.device.Efadv.EfadvQpInitAttr;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.libc.Libc;
import org.fabric.util.progress.Driver;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Native;
import org.fabric.util.verbs.QueuePair;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.WorkStatus;
import org.jspecify.annotations.Nullable;

/**
 * One endpoint's queue pair, with its completion queue. The caller names each request with an id that is not negative,
 * and hears of its end exactly once, unless the port is closed first. Posting and polling allocate nothing.
 */
public final class Port implements AutoCloseable {
    /** The source handle of a packet from a device for which this domain has no {@link Destination}, or a new one. */
    public static final int UNKNOWN_HANDLE = 0xffff;

    /** The id in the news of a peer's write that used up no receive. */
    public static final long NO_RECEIVE = -1;

    /** The connection id of every datagram endpoint, which the C library takes for granted. */
    public static final int DATAGRAM_KEY = 0;

    // Few, so that a slow peer does not hold up the send queue; the transport backs off and resends.
    private static final int NOT_READY_RETRIES = 3;

    private final Adapter adapter;
    private final Completions completions;
    private final QueuePair queuePair;
    private final RawAddress address;
    private final int sendDepth;
    private final int receiveDepth;
    private final int maxCompletions;
    private final int inlineBytes;
    private int pendingSends;
    private int current;
    private @Nullable Failure failure;
    private boolean closed;

    /** Hears of completions. It may post, and may close the port, but must not poll. */
    public interface Listener {
        /** A send, read or write has ended. */
        void sent(long id);

        void received(long id, int length, int sourceHandle, int sourceQueuePair);

        /**
         * A peer's write with immediate data has landed, and has used up the receive {@code id} or {@link #NO_RECEIVE}.
         */
        void written(long id, int length, int immediate, int sourceHandle, int sourceQueuePair);

        void sendFailed(long id, DeviceError error);

        /** The {@code id} may be {@link #NO_RECEIVE}. */
        void receiveFailed(long id, DeviceError error);
    }

    Port(Adapter adapter, boolean reliable, int sendDepth, int receiveDepth) {
        AdapterInfo info = adapter.info();
        this.adapter = adapter;
        this.sendDepth = sendDepth;
        this.receiveDepth = receiveDepth;
        inlineBytes = info.inlineBytes();
        // Nothing bounds the completions of writes that need no receive, so they get room to spare.
        int unsolicited = reliable && info.unsolicitedWrites() ? info.maxReceiveDepth() : 0;
        maxCompletions = Math.min(sendDepth + receiveDepth + unsolicited, info.maxCompletions());
        completions = new Completions(adapter, reliable, maxCompletions);
        // Keys with the top bit are privileged.
        int key = reliable ? Math.max(1, (int) Libc.random() & Integer.MAX_VALUE) : DATAGRAM_KEY;
        QueuePair created = null;
        try {
            created = reliable ? createReliable(info) : createDatagram();
            boolean bounded = reliable && info.retriesNotReady();
            created.activate(Adapters.PORT, key, bounded ? NOT_READY_RETRIES : QueuePair.DEFAULT_RETRIES);
        } catch (RuntimeException e) {
            if (created != null) {
                created.close();
            }
            completions.close();
            throw e;
        }
        queuePair = created;
        address = new RawAddress(info.gid(), queuePair.number(), key);
    }

    public RawAddress address() {
        return address;
    }

    public int sendDepth() {
        return sendDepth;
    }

    public int receiveDepth() {
        return receiveDepth;
    }

    /** Returns how many more sends, reads and writes may be posted now. */
    public int sendRoom() {
        return sendDepth - pendingSends;
    }

    public int pendingSends() {
        return pendingSends;
    }

    public void receive(long id, Slab pool, int packet) {
        queuePair.receive(id, pool.address(packet), pool.chunkBytes(), pool.localKey());
    }

    /** Sends the start of a packet. */
    public void send(long id, Destination to, Slab pool, int packet, int length) {
        long handle = admit(to);
        long start = start(pool, packet, length);
        queuePair.send(id | Completions.TRANSMIT);
        if (length <= inlineBytes) {
            queuePair.inline(start, length);
        } else {
            queuePair.memory(start, length, pool.localKey());
        }
        post(handle, to);
    }

    /** Sends the start of a packet, followed by registered memory. */
    public void send(
            long id, Destination to, Slab pool, int packet, int headerLength, long local, int length, int localKey) {
        long handle = admit(to);
        long start = start(pool, packet, headerLength);
        queuePair.send(id | Completions.TRANSMIT).memory(start, headerLength, pool.localKey(), local, length, localKey);
        post(handle, to);
    }

    /** Reads at most {@link AdapterInfo#maxRdmaBytes()}. */
    public void read(long id, Destination from, long local, int length, int localKey, long remote, int remoteKey) {
        long handle = admit(from);
        queuePair.read(id | Completions.TRANSMIT, remote, remoteKey).memory(local, length, localKey);
        post(handle, from);
    }

    /** Writes at most {@link AdapterInfo#maxRdmaBytes()}. */
    public void write(long id, Destination to, long local, int length, int localKey, long remote, int remoteKey) {
        long handle = admit(to);
        queuePair.write(id | Completions.TRANSMIT, remote, remoteKey).memory(local, length, localKey);
        post(handle, to);
    }

    /** Writes, and gives the peer a completion. */
    public void write(
            long id, Destination to, long local, int length, int localKey, long remote, int remoteKey, int immediate) {
        long handle = admit(to);
        queuePair.write(id | Completions.TRANSMIT, remote, remoteKey, immediate).memory(local, length, localKey);
        post(handle, to);
    }

    /** Reports one batch of at most {@code max} completions, and returns their number. */
    public int poll(Listener listener, int max) {
        int count = closed ? 0 : completions.read(max);
        for (current = 0; current < count && !closed; current++) {
            report(completions.batch[current], listener);
        }
        return count;
    }

    /** Reports all the completions that are there now. It ends even if more keep coming. */
    public void drain(Listener listener) {
        // The driver takes from sends and receives in turn, so as many new ones may get in between.
        for (int left = 2 * maxCompletions, count = 1; left > 0 && count > 0; left -= count) {
            count = poll(listener, left);
        }
    }

    /**
     * Makes the next completion wake the engine. Poll once more afterwards, as those that came before do not.
     *
     * @return how long the engine may sleep: {@link Driver#FOREVER}, unless the device cannot raise interrupts
     */
    public long arm() {
        return closed ? Driver.FOREVER : completions.arm();
    }

    /** Returns the sender's GID, during {@link Listener#received} or {@link Listener#written}, if the device tells. */
    public @Nullable Gid sourceGid() {
        int handle = completions.batch[current].sourceHandle;
        return handle == UNKNOWN_HANDLE ? completions.sourceGid(current) : adapter.handles.gidOf(handle);
    }

    /**
     * Returns why the device has stopped the queue pair, if it has. Its pending requests then never end, so take the
     * completions that are left, and close it.
     */
    public @Nullable Failure failure() {
        return failure;
    }

    /**
     * Puts an error into words.
     *
     * @param operation what failed, such as "an RDMA write of 8 bytes"
     * @param peerHostId 0 if it is not known
     */
    public Failure explain(DeviceError error, String operation, @Nullable RawAddress peer, long peerHostId) {
        String remote = peer == null ? "not known" : peer.toAddress() + HostId.suffix(peerHostId);
        return new Failure(
                error.code(),
                (error.isPeerGone() ? "peer gone: " : "") + operation + " failed on " + adapter.device + " with "
                        + error
                        + "; local address " + address.toAddress() + HostId.suffix(adapter.hostId()) + ", peer "
                        + remote
                        + "; likely cause: "
                        + (error.isHostGone() && adapter.isPortDown()
                                ? "the port of " + adapter.device + " is down"
                                : error.likelyCause()));
    }

    /** Destroys the queue pair, after which the device touches none of the memory of its requests. */
    @Override
    public void close() {
        if (!closed) {
            closed = true;
            adapter.ports.remove(this);
            queuePair.close();
            completions.close();
        }
    }

    boolean owns(long queue) {
        return queue == queuePair.pointer() || queue == completions.queue.pointer();
    }

    void stop(Failure why) {
        if (failure == null) {
            failure = why;
        }
    }

    private QueuePair createReliable(AdapterInfo info) {
        ByteBuffer own = Native.struct()
                .putInt(EfadvQpInitAttr.DRIVER_QP_TYPE, Efadv.EFADV_QP_DRIVER_TYPE_SRD)
                .putChar(EfadvQpInitAttr.FLAGS, (char)
                        (info.unsolicitedWrites() ? Efadv.EFADV_QP_FLAGS_UNSOLICITED_WRITE_RECV : 0));
        return new QueuePair(
                adapter.domain,
                completions.queue,
                shape(QueuePair.Type.VENDOR, info.reads(), info.writes()),
                (context, standard) ->
                        adapter.library.efadv_create_qp_ex(context, standard, own, EfadvQpInitAttr.SIZE));
    }

    private QueuePair createDatagram() {
        QueuePair.Shape shape = shape(QueuePair.Type.DATAGRAM, false, false);
        return new QueuePair(adapter.domain, completions.queue, shape, adapter.device.queuePairs());
    }

    private QueuePair.Shape shape(QueuePair.Type type, boolean reads, boolean writes) {
        return new QueuePair.Shape(type, sendDepth, receiveDepth, inlineBytes, reads, writes);
    }

    /**
     * Does the checks of a transmit, which must come before the driver takes its lock, and returns the address handle.
     */
    private long admit(Destination to) {
        if (pendingSends == sendDepth) {
            throw new IllegalStateException("the send queue is full");
        }
        return to.handle();
    }

    private static long start(Slab pool, int packet, int length) {
        Objects.checkFromIndexSize(pool.index(packet), length, pool.bytes().limit());
        return pool.address(packet);
    }

    private void post(long handle, Destination to) {
        queuePair
                .to(handle, to.address().queuePair(), to.address().connectionId())
                .post();
        pendingSends++;
    }

    private void report(Completions.Entry entry, Listener listener) {
        DeviceError error = entry.error;
        if (error != null && error.status() == WorkStatus.FLUSHED) {
            // Only a queue pair in the error state flushes, and it would hand every new request straight back.
            stop(new Failure(
                    ErrorCode.IO_ERROR,
                    adapter.device + " has stopped the queue pair with " + error
                            + "; see the kernel's log, and open a new endpoint"));
        } else if (entry.transmit) {
            pendingSends--;
            if (error == null) {
                listener.sent(entry.id);
            } else {
                listener.sendFailed(entry.id, error);
            }
        } else if (error != null) {
            listener.receiveFailed(entry.id, error);
        } else if (entry.write) {
            listener.written(entry.id, entry.length, entry.immediate, entry.sourceHandle, entry.sourceQueuePair);
        } else {
            listener.received(entry.id, entry.length, entry.sourceHandle, entry.sourceQueuePair);
        }
    }
}
