package org.fabric.api;

import java.util.Arrays;

/** libfabric's error numbers, as listed in fi_errno(3). Those below 256 are Linux's. */
public enum ErrorCode implements Symbolic {
    /** The system forbids it. */
    NOT_PERMITTED("FI_EPERM", 1),
    /** A file or an entry does not exist. */
    NOT_FOUND("FI_ENOENT", 2),
    /** A signal cut a call short. */
    INTERRUPTED("FI_EINTR", 4),
    /** A device or a system call failed. */
    IO_ERROR("FI_EIO", 5),
    /** A list is too long. */
    TOO_BIG("FI_E2BIG", 7),
    /** A descriptor is not open. */
    BAD_DESCRIPTOR("FI_EBADF", 9),
    /** A resource is short for the moment. */
    TRY_AGAIN("FI_EAGAIN", 11),
    /** Memory, or a resource of a device, has run out. */
    NO_MEMORY("FI_ENOMEM", 12),
    /** A right is missing, or an access lies outside its region. */
    ACCESS_DENIED("FI_EACCES", 13),
    /** Memory is not mapped. */
    BAD_ADDRESS("FI_EFAULT", 14),
    /** A resource is in use. */
    BUSY("FI_EBUSY", 16),
    /** A device or a provider is absent. */
    NO_DEVICE("FI_ENODEV", 19),
    /** An argument or a setting is wrong. */
    INVALID_ARGUMENT("FI_EINVAL", 22),
    /** Descriptors have run out. */
    TOO_MANY_FILES("FI_EMFILE", 24),
    /** A table or a file system is full. */
    NO_SPACE("FI_ENOSPC", 28),
    /** The provider or the system lacks the call. */
    NOT_IMPLEMENTED("FI_ENOSYS", 38),
    /** A peek found nothing. */
    NO_MESSAGE("FI_ENOMSG", 42),
    /** No entry matches the hints. */
    NO_DATA("FI_ENODATA", 61),
    /** A peer broke the protocol, or speaks another version of it. */
    PROTOCOL_ERROR("FI_EPROTO", 71),
    /** A value does not fit its type. */
    OVERFLOW("FI_EOVERFLOW", 75),
    /** A transfer exceeds a limit of the endpoint. */
    MESSAGE_TOO_LONG("FI_EMSGSIZE", 90),
    /** An option is unknown. */
    NO_PROTOCOL_OPTION("FI_ENOPROTOOPT", 92),
    /** The endpoint lacks the capability for the call. */
    NOT_SUPPORTED("FI_EOPNOTSUPP", 95),
    /** A live endpoint has the address. */
    ADDRESS_IN_USE("FI_EADDRINUSE", 98),
    /** The address is not one of this host. */
    ADDRESS_NOT_AVAILABLE("FI_EADDRNOTAVAIL", 99),
    /** The local link is down. */
    NETWORK_DOWN("FI_ENETDOWN", 100),
    /** No route leads to the network. */
    NETWORK_UNREACHABLE("FI_ENETUNREACH", 101),
    /** This side gave the connection up. */
    CONNECTION_ABORTED("FI_ECONNABORTED", 103),
    /** The peer has closed or died, or is not there. */
    PEER_GONE("FI_ECONNRESET", 104),
    /** Buffer space has run out. */
    NO_BUFFERS("FI_ENOBUFS", 105),
    /** The endpoint has a connection. */
    ALREADY_CONNECTED("FI_EISCONN", 106),
    /** The endpoint has no connection. */
    NOT_CONNECTED("FI_ENOTCONN", 107),
    /** The connection was shut down. */
    SHUT_DOWN("FI_ESHUTDOWN", 108),
    /** A deadline passed. */
    TIMED_OUT("FI_ETIMEDOUT", 110),
    /** The peer turned the connection down. */
    CONNECTION_REFUSED("FI_ECONNREFUSED", 111),
    /** The peer's host is down. */
    HOST_DOWN("FI_EHOSTDOWN", 112),
    /** No route leads to the peer's host. */
    HOST_UNREACHABLE("FI_EHOSTUNREACH", 113),
    /** The same operation is under way. */
    ALREADY_STARTED("FI_EALREADY", 114),
    /** The operation has started and not ended. */
    IN_PROGRESS("FI_EINPROGRESS", 115),
    /** The operation failed at the peer. */
    REMOTE_IO_ERROR("FI_EREMOTEIO", 121),
    /** The operation was canceled, or something that it needs was closed or removed. */
    CANCELED("FI_ECANCELED", 125),
    /** No open region at the peer has the key. */
    KEY_REJECTED("FI_EKEYREJECTED", 129),
    /** No other code fits. */
    OTHER("FI_EOTHER", 256),
    /** A buffer is too small for a result. */
    TOO_SMALL("FI_ETOOSMALL", 257),
    /** The object is closed, or otherwise not ready for the call. */
    BAD_STATE("FI_EOPBADSTATE", 258),
    /** A queue or a counter holds an error. */
    ERROR_AVAILABLE("FI_EAVAIL", 259),
    /** A flag does not apply to the call. */
    BAD_FLAGS("FI_EBADFLAGS", 260),
    /** An event queue is missing. */
    NO_EVENT_QUEUE("FI_ENOEQ", 261),
    /** An object belongs to another domain. */
    WRONG_DOMAIN("FI_EDOMAIN", 262),
    /** A completion queue is missing. */
    NO_COMPLETION_QUEUE("FI_ENOCQ", 263),
    /** Data was damaged on its way. */
    CHECKSUM("FI_ECRC", 264),
    /** A message was longer than its receive. */
    TRUNCATED("FI_ETRUNC", 265),
    /** A key is not to be had. */
    NO_KEY("FI_ENOKEY", 266),
    /** An address vector is missing. */
    NO_ADDRESS_VECTOR("FI_ENOAV", 267),
    /** A queue overflowed. */
    OVERRUN("FI_EOVERRUN", 268),
    /** The peer has no receive posted. */
    RECEIVER_NOT_READY("FI_ENORX", 269),
    /** No more memory can be registered. */
    NO_REGISTRATIONS("FI_ENOMR", 270),
    /** A firewall hides the peer. */
    FIREWALLED("FI_EFIREWALLADDR", 271);

    private final String symbol;
    private final int code;

    ErrorCode(String symbol, int code) {
        this.symbol = symbol;
        this.code = code;
    }

    @Override
    public String symbol() {
        return symbol;
    }

    /** Returns libfabric's number for this constant. */
    public int code() {
        return code;
    }

    /** Returns the constant with this number, or {@link #OTHER} if libfabric defines none. */
    public static ErrorCode of(int code) {
        return Arrays.stream(values()).filter(e -> e.code == code).findFirst().orElse(OTHER);
    }
}
