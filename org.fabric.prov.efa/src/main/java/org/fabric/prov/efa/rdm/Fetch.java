package org.fabric.prov.efa.rdm;

import java.nio.ByteBuffer;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.transfer.Ranges;
import org.jspecify.annotations.Nullable;

/** The receiving half of long-read. */
final class Fetch extends Rdma {
    /** Starts to read what follows the runt, or returns false if the receive cannot be read into. */
    boolean start(Link link, Operation receive, Ranges sources, int sendId, ByteBuffer runt, int runtLength) {
        if (!open(link, receive, false)) {
            return false;
        }
        link.transport.count(Statistic.RECEIVED_LONGREAD);
        remote.set(sources);
        peerId = sendId;
        memory.fill(0, runt, 0, runtLength);
        skip(runtLength);
        run();
        return true;
    }

    @Override
    boolean isTransmit() {
        return false;
    }

    @Override
    void stopped(@Nullable Failure why, @Nullable DeviceError error) {
        if (why != null || error == null) {
            // A receive that was canceled has used up its message like any other.
            outbox().endOfRead(peerId, id);
            end(why);
            return;
        }
        abortPeer(null);
        Failure failure = transport().channel.explain(error, "the RDMA read of a message", link());
        end(
                error.isBadRemoteKey()
                        ? Failure.canceled("its sender withdrew the message: " + failure.message())
                        : failure);
    }

    @Override
    void recycle(Pools pools) {
        super.recycle(pools);
        pools.fetches.give(this);
    }
}
