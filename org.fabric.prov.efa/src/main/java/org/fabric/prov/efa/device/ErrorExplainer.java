package org.fabric.prov.efa.device;

import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.endpoint.Failure;

/** Turns the device's errors on one queue pair into failures that name both ends and the likely cause. */
public final class ErrorExplainer {
    private final Adapter adapter;
    private final RawAddress local;

    public ErrorExplainer(Adapter adapter, RawAddress local) {
        this.adapter = adapter;
        this.local = local;
    }

    /** Explains a failed receive, whose sender the device does not name. */
    public Failure ofReceive(DeviceError error) {
        return explain(error, "a receive", "not known");
    }

    /**
     * Explains a failed send, read or write.
     *
     * @param operation what failed, such as "an RDMA write of 8 bytes"
     * @param peerHostId the peer's EC2 instance id, or 0 if that is not known
     */
    public Failure ofTransmit(DeviceError error, String operation, RawAddress peer, long peerHostId) {
        return explain(error, operation, peer.toAddress() + HostId.suffix(peerHostId));
    }

    private Failure explain(DeviceError error, String operation, String peer) {
        String device = adapter.info().name();
        String cause =
                error.isHostGone() && adapter.isPortDown() ? "the port of " + device + " is down" : error.likelyCause();
        return new Failure(
                error.code(),
                (error.isPeerGone() ? "peer gone: " : "") + operation + " failed on " + device + " with " + error
                        + "; local address " + local.toAddress() + HostId.suffix(adapter.hostId())
                        + ", peer " + peer + "; likely cause: " + cause);
    }
}
