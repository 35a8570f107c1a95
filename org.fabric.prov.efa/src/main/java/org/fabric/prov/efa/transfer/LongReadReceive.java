package org.fabric.prov.efa.transfer;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.device.AdapterInfo;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.stats.Statistic;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.verbs.Pins;
import org.jspecify.annotations.Nullable;

/** The receiving half of long-read. {@link LongReadSend} shows the packets. */
final class LongReadReceive extends RdmaTransfer {
    LongReadReceive(TransportHost host, Statistics statistics, Pins.Policy pinning, AdapterInfo device) {
        super(host, statistics, pinning, device);
    }

    /**
     * Starts to read, or returns false if the receive's memory cannot be registered.
     *
     * @param runt the first bytes of the message, which libfabric may send ahead in packets
     */
    boolean start(TransferTable table, Operation receive, Ranges sources, int sendId, ByteBuffer runt, int runtLength) {
        if (!open(table, Kind.LONG_READ, receive)) {
            return false;
        }
        statistics.count(Statistic.RECEIVED_LONGREAD);
        remote.set(sources);
        setPeerId(sendId);
        memory.fill(0, runt, 0, runtLength);
        skip(runtLength);
        run();
        return true;
    }

    @Override
    void finished(@Nullable Failure failure) {
        // A receive that was canceled has used up its message like any other.
        table().replies.endOfRead(peerId(), id);
        end(failure);
    }

    @Override
    void refused(DeviceError error) {
        abortPeer(null);
        Failure failure = peer().explain(error, "the RDMA read of a message");
        end(
                error.isBadRemoteKey()
                        ? Failure.canceled("its sender withdrew the message: " + failure.message())
                        : failure);
    }
}
