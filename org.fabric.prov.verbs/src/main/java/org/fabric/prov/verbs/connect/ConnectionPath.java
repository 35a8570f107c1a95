package org.fabric.prov.verbs.connect;

import java.nio.ByteBuffer;
import org.fabric.prov.verbs.device.Adapter;
import org.fabric.prov.verbs.device.CmId;
import org.fabric.prov.verbs.device.DeviceSettings;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.RemoteAccess;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvQpAttr;
import org.fabric.util.verbs.RdmaCore;

/**
 * The way to the peer of one connection, on which any number of queue pairs can be set up. The connection manager supplies
 * the MTU, the GID and the time-outs. The read depths are the lesser of the two devices'.
 */
public final class ConnectionPath {
    /** The most reads at once that a connection request can ask for. */
    private static final int MAX_READS = 255;
    /** A device tries a request 8 times, each for 4.096 microseconds times a power of two. This allows twice that. */
    private static final long PATIENCE_UNIT_NANOS = 2 * 8 * 4096;

    private final Adapter adapter;
    private final CmId id;
    private final RemoteAccess access;
    private final DeviceSettings settings;
    private int ackTimeout;
    private boolean canRead;

    ConnectionPath(Adapter adapter, CmId id, RemoteAccess access, DeviceSettings settings) {
        this.adapter = adapter;
        this.id = id;
        this.access = access;
        this.settings = settings;
    }

    /** Opens a reliable pair for this path. Its errors leave the other pairs alone. The caller closes it. */
    public QueuePair openPair(QueuePair.Shape shape, QueuePair.Listener listener) {
        return adapter.openReliable(access, shape, listener);
    }

    /**
     * Readies a pair to talk to one of the peer's, once the peer has accepted.
     *
     * @param remoteNumber the peer's pair, or 0 for the one that the connection manager has named
     */
    public void join(QueuePair pair, int remoteNumber) {
        initialize(pair);
        move(pair, Abi.IBV_QPS_RTR, remoteNumber);
        move(pair, Abi.IBV_QPS_RTS, 0);
    }

    /** Returns whether the peer has agreed to serve reads. That is known once a pair is ready. */
    public boolean canRead() {
        return canRead;
    }

    /** Returns how long to wait for the device to finish or fail a short request, or 0 if the device waits for ever. */
    long patienceNanos() {
        return ackTimeout == 0 ? 0 : PATIENCE_UNIT_NANOS << ackTimeout;
    }

    /** Moves a pair to the state in which it takes receives. */
    void initialize(QueuePair pair) {
        move(pair, Abi.IBV_QPS_INIT, 0);
    }

    void request(QueuePair pair, byte[] privateData) {
        id.connect(pair.number(), readsStarted(), readsServed(), privateData);
    }

    /** Readies a pair for the caller's, and accepts with the read depths that the two ends have in common. */
    void accept(QueuePair pair, byte[] privateData) {
        initialize(pair);
        int served = Byte.toUnsignedInt(move(pair, Abi.IBV_QPS_RTR, 0).get(IbvQpAttr.MAX_DEST_RD_ATOMIC));
        int started = Byte.toUnsignedInt(move(pair, Abi.IBV_QPS_RTS, 0).get(IbvQpAttr.MAX_RD_ATOMIC));
        id.accept(pair.number(), started, served, privateData);
    }

    private ByteBuffer move(QueuePair pair, int state, int remoteNumber) {
        ByteBuffer struct = RdmaCore.struct().putInt(IbvQpAttr.QP_STATE, state);
        int mask = id.attributes(struct);
        limit(struct, IbvQpAttr.MAX_RD_ATOMIC, readsStarted());
        limit(struct, IbvQpAttr.MAX_DEST_RD_ATOMIC, readsServed());
        struct.put(IbvQpAttr.MIN_RNR_TIMER, (byte) settings.notReadyTimer());
        if (settings.ackTimeout() != 0) {
            struct.put(IbvQpAttr.TIMEOUT, (byte) settings.ackTimeout());
        }
        struct.putInt(IbvQpAttr.QP_ACCESS_FLAGS, access.pairFlags());
        if (remoteNumber != 0) {
            struct.putInt(IbvQpAttr.DEST_QP_NUM, remoteNumber);
        }
        if (state == Abi.IBV_QPS_RTS) {
            ackTimeout = struct.get(IbvQpAttr.TIMEOUT);
            canRead = struct.get(IbvQpAttr.MAX_RD_ATOMIC) != 0;
        }
        pair.modify(struct, mask);
        return struct;
    }

    private static void limit(ByteBuffer struct, int member, int most) {
        struct.put(member, (byte) Math.min(Byte.toUnsignedInt(struct.get(member)), most));
    }

    private int readsStarted() {
        return Math.min(MAX_READS, adapter.port().limits().pairs().readsStarted());
    }

    /** An end that serves no reads thereby tells its peer to probe it with writes. */
    private int readsServed() {
        return access.pairsServeReads()
                ? Math.min(MAX_READS, adapter.port().limits().pairs().readsServed())
                : 0;
    }
}
