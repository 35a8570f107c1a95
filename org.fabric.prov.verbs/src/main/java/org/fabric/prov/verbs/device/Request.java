package org.fabric.prov.verbs.device;

import java.util.function.Function;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Applicant;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvQpAttr;
import org.fabric.util.verbs.Native;
import org.jspecify.annotations.Nullable;

/** A peer's request for a connection. Give it to {@link Adapter#answer}, or reject it. */
public final class Request implements Applicant {
    private final CmId id;
    private final Address from;
    private final Address to;
    private final byte[] data;

    /** Holds the id while it belongs to no domain. */
    private @Nullable CmChannel own;

    private @Nullable FabricException lost;
    private boolean taken;

    Request(CmId id, Address to, byte[] data) {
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

    /** Returns whether its caller has given up. The kernel raises no event for that until a request is accepted. */
    public boolean hasLeft() {
        try {
            id.attributes(Native.struct().putInt(IbvQpAttr.QP_STATE, Abi.IBV_QPS_INIT));
            return false;
        } catch (FabricException invalidState) {
            return true;
        }
    }

    /** Only a request that another domain may answer needs this. */
    @Override
    public void detach() {
        try {
            own = new CmChannel();
            id.moveTo(own);
        } catch (FabricException e) {
            lost = e;
            reject(new byte[0]);
        }
    }

    @Override
    public void reject(byte[] reason) {
        if (!taken) {
            id.reject(PrivateData.frame(reason));
        }
        closeOwn();
    }

    /** Gives the id up to a connection on a domain's channel. If that cannot be made, it can still be rejected. */
    Connection handOver(CmChannel channel, Function<CmId, Connection> taker) {
        if (lost != null) {
            throw lost;
        }
        id.moveTo(channel);
        closeOwn();
        Connection connection = taker.apply(id);
        taken = true;
        return connection;
    }

    private void closeOwn() {
        if (own != null) {
            own.close();
            own = null;
        }
    }
}
