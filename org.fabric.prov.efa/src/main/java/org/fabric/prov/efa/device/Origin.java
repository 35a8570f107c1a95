package org.fabric.prov.efa.device;

import java.util.Objects;
import org.fabric.util.verbs.Gid;
import org.jspecify.annotations.Nullable;

/**
 * Where a packet came from, as the key of a map: the GID and the queue pair that the device reports, and a connection
 * id. A key can be filled in again, so that a look-up allocates nothing. One that is in a map must not be.
 */
public final class Origin {
    private @Nullable Gid gid;
    private int queuePair;
    private long connectionId;

    public Origin set(@Nullable Gid newGid, int newQueuePair, long newConnectionId) {
        gid = newGid;
        queuePair = newQueuePair;
        connectionId = newConnectionId;
        return this;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Origin that
                && queuePair == that.queuePair
                && connectionId == that.connectionId
                && Objects.equals(gid, that.gid);
    }

    @Override
    public int hashCode() {
        return (Objects.hashCode(gid) * 65_599 + queuePair) * 31 + (int) connectionId;
    }
}
