package org.fabric.prov.verbs.connect;

import java.util.function.Function;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.CmChannel;
import org.fabric.prov.verbs.device.CmId;
import org.fabric.util.endpoint.Applicant;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvQpAttr;
import org.fabric.util.verbs.RdmaCore;
import org.jspecify.annotations.Nullable;

/** A peer's request for a connection. Give it to {@link ConnectionManager#answer}, or reject it. */
public final class CmRequest implements Applicant {
    private final CmId id;
    private final Address from;
    private final Address to;
    private final byte[] data;
    private @Nullable FabricException detachFailure;
    private boolean handedOver;

    CmRequest(CmId id, Address to, byte[] data) {
        this.id = id;
        this.to = to;
        this.data = data;
        from = id.remote();
    }

    @Override
    public Address from() {
        return from;
    }

    /** Returns the address that the caller dialled. */
    public Address to() {
        return to;
    }

    @Override
    public byte[] data() {
        return data;
    }

    /** Returns whether the caller has given up. The kernel raises no event for that until a request is accepted. */
    public boolean hasLeft() {
        try {
            id.attributes(RdmaCore.struct().putInt(IbvQpAttr.QP_STATE, Abi.IBV_QPS_INIT));
            return false;
        } catch (FabricException invalidState) {
            return true;
        }
    }

    /** Only a request that another domain may answer needs this. */
    @Override
    public void detach() {
        try {
            id.detach();
        } catch (FabricException e) {
            detachFailure = e;
            reject(new byte[0]);
        }
    }

    @Override
    public void reject(byte[] reason) {
        if (!handedOver) {
            id.reject(PrivateData.frame(reason));
        }
    }

    /** Gives the id to a connection on a domain's channel. If that throws, the request can still be rejected. */
    Connection handOver(CmChannel channel, Function<CmId, Connection> taker) {
        if (detachFailure != null) {
            throw detachFailure;
        }
        channel.adopt(id);
        Connection connection = taker.apply(id);
        handedOver = true;
        return connection;
    }
}
