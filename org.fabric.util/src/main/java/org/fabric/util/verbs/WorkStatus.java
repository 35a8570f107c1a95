package org.fabric.util.verbs;

import org.fabric.api.ErrorCode;

/** How a work request ended: {@code enum ibv_wc_status}, in its order. */
public enum WorkStatus {
    SUCCESS("IBV_WC_SUCCESS", ErrorCode.OTHER, "there was no error"),
    LOCAL_LENGTH(
            "IBV_WC_LOC_LEN_ERR",
            ErrorCode.MESSAGE_TOO_LONG,
            "the message is longer than the port's limit, or than the receive that took it"),
    LOCAL_QUEUE_PAIR(
            "IBV_WC_LOC_QP_OP_ERR",
            ErrorCode.IO_ERROR,
            "the request does not suit the queue pair or names a bad address handle; on Soft-RoCE, a receive is smaller than the send"),
    LOCAL_END_TO_END("IBV_WC_LOC_EEC_OP_ERR", ErrorCode.IO_ERROR, "the request does not suit its end-to-end context"),
    LOCAL_PROTECTION(
            "IBV_WC_LOC_PROT_ERR",
            ErrorCode.BAD_ADDRESS,
            "the local memory is not registered for this use, or its buffer was closed"),
    FLUSHED("IBV_WC_WR_FLUSH_ERR", ErrorCode.CANCELED, "the queue pair was closed, or an earlier error stopped it"),
    WINDOW_BIND("IBV_WC_MW_BIND_ERR", ErrorCode.ACCESS_DENIED, "a memory window could not be bound"),
    BAD_RESPONSE(
            "IBV_WC_BAD_RESP_ERR",
            ErrorCode.PROTOCOL_ERROR,
            "the peer's device gave an answer that does not fit the request"),
    LOCAL_ACCESS(
            "IBV_WC_LOC_ACCESS_ERR",
            ErrorCode.ACCESS_DENIED,
            "a peer's write with immediate data named memory that it may not write"),
    REMOTE_INVALID_REQUEST(
            "IBV_WC_REM_INV_REQ_ERR",
            ErrorCode.REMOTE_IO_ERROR,
            "the peer's receive is smaller than the send, or its queue pair's access flags forbid the operation"),
    REMOTE_ACCESS(
            "IBV_WC_REM_ACCESS_ERR",
            ErrorCode.ACCESS_DENIED,
            "the key is wrong or its region is closed, or the range or the rights exceed the region's"),
    REMOTE_OPERATION(
            "IBV_WC_REM_OP_ERR",
            ErrorCode.REMOTE_IO_ERROR,
            "the peer could not finish it: its receive may be smaller than the send, or name bad memory"),
    RETRIES_EXCEEDED(
            "IBV_WC_RETRY_EXC_ERR",
            ErrorCode.PEER_GONE,
            "the peer did not answer: it has gone, or the network does not reach it"),
    RECEIVER_NOT_READY("IBV_WC_RNR_RETRY_EXC_ERR", ErrorCode.RECEIVER_NOT_READY, "the peer had no receive posted"),
    LOCAL_DATAGRAM_DOMAIN(
            "IBV_WC_LOC_RDD_VIOL_ERR",
            ErrorCode.IO_ERROR,
            "the queue pair belongs to another reliable-datagram domain"),
    REMOTE_INVALID_DATAGRAM(
            "IBV_WC_REM_INV_RD_REQ_ERR",
            ErrorCode.REMOTE_IO_ERROR,
            "the peer has no queue pair with this number and key"),
    REMOTE_ABORT("IBV_WC_REM_ABORT_ERR", ErrorCode.CONNECTION_ABORTED, "the peer gave the operation up"),
    INVALID_END_TO_END("IBV_WC_INV_EECN_ERR", ErrorCode.IO_ERROR, "the end-to-end context does not exist"),
    INVALID_END_TO_END_STATE(
            "IBV_WC_INV_EEC_STATE_ERR", ErrorCode.IO_ERROR, "the end-to-end context is in the wrong state"),
    FATAL("IBV_WC_FATAL_ERR", ErrorCode.IO_ERROR, "the device has failed; see the kernel's log"),
    RESPONSE_TIMEOUT("IBV_WC_RESP_TIMEOUT_ERR", ErrorCode.TIMED_OUT, "the peer did not answer in time"),
    GENERAL(
            "IBV_WC_GENERAL_ERR",
            ErrorCode.IO_ERROR,
            "the device gives no cause but its vendor code; see the kernel's log");

    private static final WorkStatus[] ALL = values();

    private final String symbol;
    private final ErrorCode code;
    private final String likelyCause;

    WorkStatus(String symbol, ErrorCode code, String likelyCause) {
        this.symbol = symbol;
        this.code = code;
        this.likelyCause = likelyCause;
    }

    /** Returns the status with a number; {@link #GENERAL} for those of features that we do not use. */
    public static WorkStatus of(int number) {
        return number >= 0 && number < ALL.length ? ALL[number] : GENERAL;
    }

    @SuppressWarnings("EnumOrdinal") // The order is that of the C enumeration, and a test holds it to that.
    public int number() {
        return ordinal();
    }

    public String symbol() {
        return symbol;
    }

    public ErrorCode code() {
        return code;
    }

    public String likelyCause() {
        return likelyCause;
    }

    @Override
    public String toString() {
        return symbol + " (" + number() + ")";
    }
}
