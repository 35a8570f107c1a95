package org.fabric.util.verbs;

import java.nio.ByteBuffer;
import org.fabric.api.ClosedException;
import org.fabric.util.verbs.Abi.IbvAhAttr;
import org.fabric.util.verbs.Abi.IbvGlobalRoute;

/** An {@code ibv_ah}: the way to a remote port, for queue pairs that are not connected. */
public final class AddressHandle implements AutoCloseable {
    private static final byte HOP_LIMIT = 64;

    private long pointer;

    /** Creates the handle for a remote GID, as reached from a local port and one of its GIDs. */
    public AddressHandle(ProtectionDomain domain, int port, int gidIndex, Gid remote) {
        this(domain, port, gidIndex, remote, 0, 0);
    }

    /**
     * Creates the handle for a port that has a LID, as on InfiniBand. There a GID with no interface part is left out.
     */
    public AddressHandle(ProtectionDomain domain, int port, int gidIndex, Gid remote, int localId, int serviceLevel) {
        ByteBuffer struct = RdmaCore.struct()
                .putChar(IbvAhAttr.DLID, (char) localId)
                .put(IbvAhAttr.SL, (byte) serviceLevel)
                .put(IbvAhAttr.IS_GLOBAL, (byte) (localId == 0 || remote.low() != 0 ? 1 : 0))
                .put(IbvAhAttr.PORT_NUM, (byte) port)
                .put(IbvAhAttr.GRH + IbvGlobalRoute.SGID_INDEX, (byte) gidIndex)
                .put(IbvAhAttr.GRH + IbvGlobalRoute.HOP_LIMIT, HOP_LIMIT);
        remote.write(struct, IbvAhAttr.GRH + IbvGlobalRoute.DGID);
        pointer = RdmaCore.with(struct, () -> Verbs.calls().ibv_create_ah(domain.pointer, struct));
        if (pointer == 0) {
            throw domain.device.refusal(
                    RdmaCore.errno(),
                    "an address handle for " + remote,
                    domain.device.attributes().maxAddressHandles(),
                    "remove peers that are no longer needed");
        }
    }

    /** Returns the {@code ibv_ah}, for a vendor's functions. */
    public long pointer() {
        if (pointer == 0) {
            throw new ClosedException("the address handle is closed");
        }
        return pointer;
    }

    @Override
    public void close() {
        if (pointer != 0) {
            Verbs.freed(Verbs.calls().ibv_destroy_ah(pointer), "an address handle");
            pointer = 0;
        }
    }
}
