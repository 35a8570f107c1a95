package org.fabric.prov.efa.device;

import org.fabric.api.ErrorCode;
import org.fabric.util.verbs.WorkStatus;

/**
 * Why the device failed a request.
 *
 * @param vendorCode EFA's own status, which says more than the standard one
 */
public record DeviceError(WorkStatus status, int vendorCode) {
    private static final int BAD_HANDLE = 4;
    private static final int BAD_REMOTE_MEMORY = 7;
    private static final int ABORTED = 8;
    private static final int NO_QUEUE_PAIR = 9;
    private static final int NOT_READY = 10;
    private static final int SHORT_RECEIVE = 11;
    private static final int FAILED_RECEIVE = 12;
    private static final int UNRESPONSIVE = 13;
    private static final int UNKNOWN_PEER = 14;
    private static final int UNREACHABLE = 15;
    private static final int FEATURE_MISMATCH = 18;

    private static final DeviceError RECEIVER_NOT_READY = new DeviceError(WorkStatus.RECEIVER_NOT_READY, NOT_READY);

    /** Allocates nothing for the one error that is part of normal traffic. */
    static DeviceError of(WorkStatus status, int vendorCode) {
        return vendorCode == NOT_READY ? RECEIVER_NOT_READY : new DeviceError(status, vendorCode);
    }

    /** Returns whether the peer had no receive posted, so that the request may be posted again after a pause. */
    public boolean isNotReady() {
        return vendorCode == NOT_READY;
    }

    public boolean isPeerGone() {
        return switch (vendorCode) {
            case ABORTED, NO_QUEUE_PAIR, UNRESPONSIVE, UNREACHABLE -> true;
            default -> false;
        };
    }

    /** Returns whether the peer only stayed silent, and so may still live. */
    public boolean isTimeout() {
        return vendorCode == UNRESPONSIVE;
    }

    /** Returns whether not even the peer's device has answered. */
    public boolean isHostGone() {
        return vendorCode == UNRESPONSIVE || vendorCode == UNREACHABLE;
    }

    public boolean isBadRemoteKey() {
        return vendorCode == BAD_REMOTE_MEMORY;
    }

    public ErrorCode code() {
        if (isPeerGone()) {
            return ErrorCode.PEER_GONE;
        }
        if (vendorCode == FAILED_RECEIVE) {
            return ErrorCode.REMOTE_IO_ERROR;
        }
        return isBadRemoteKey() ? ErrorCode.KEY_REJECTED : status.code();
    }

    String likelyCause() {
        return switch (vendorCode) {
            case BAD_HANDLE -> "the peer was removed while the request was under way";
            case ABORTED -> "the peer reset the connection, as it does when its process ends";
            case NO_QUEUE_PAIR -> "the peer has closed its endpoint, or its process has ended";
            case SHORT_RECEIVE -> "the peer's receive is smaller than the packet";
            case FAILED_RECEIVE -> "the peer's device failed the receive that took the packet";
            case UNRESPONSIVE ->
                "the peer has stopped answering: its process or its host has died, or the network has failed";
            case UNKNOWN_PEER ->
                "the peer's device does not know this one, since the peer has removed its address or never had it";
            case UNREACHABLE ->
                "the peer has never answered: check that its host is up and in this subnet, and that the security group"
                        + " allows all traffic to and from itself";
            case FEATURE_MISMATCH ->
                "only one of the two ends takes writes with immediate data without a receive"
                        + " (FI_EFA_USE_UNSOLICITED_WRITE_RECV in the C library)";
            default -> status.likelyCause();
        };
    }

    @Override
    public String toString() {
        return status + ", vendor status " + vendorCode;
    }
}
