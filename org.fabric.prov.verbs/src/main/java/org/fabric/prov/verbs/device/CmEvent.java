package org.fabric.prov.verbs.device;

/** Something that has happened to a {@link CmId}. */
public final class CmEvent {
    /** The status of a rejection by a host where nobody listens, as the InfiniBand specification numbers it. */
    public static final int NOBODY_LISTENS = 8;
    /** The status of a rejection by the listening process. */
    public static final int REJECTED_BY_APPLICATION = 28;

    private final Kind kind;
    private final int status;
    private final byte[] privateData;

    /** The events of rdma_cm that need an answer, and one for the rest. */
    public enum Kind {
        ADDRESS_RESOLVED,
        ADDRESS_ERROR,
        ROUTE_RESOLVED,
        ROUTE_ERROR,
        /** The peer has accepted this end's request. */
        ACCEPTED,
        /** The peer has confirmed this end's acceptance. */
        ESTABLISHED,
        REJECTED,
        UNREACHABLE,
        DISCONNECTED,
        DEVICE_REMOVED,
        OTHER
    }

    public CmEvent(Kind kind, int status, byte[] privateData) {
        this.kind = kind;
        this.status = status;
        this.privateData = privateData;
    }

    public Kind kind() {
        return kind;
    }

    /** Returns the reason for a rejection, or for another failure a negated error number. */
    public int status() {
        return status;
    }

    public byte[] privateData() {
        return privateData;
    }
}
