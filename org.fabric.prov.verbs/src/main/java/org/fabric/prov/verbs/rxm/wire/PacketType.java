package org.fabric.prov.verbs.rxm.wire;

import org.jspecify.annotations.Nullable;

/**
 * What a packet is for. A request starts something, is taken in order, and may have to wait at its receiver. Any other
 * packet is taken at once. A request's id names its sender's transfer, and a reply's id its receiver's.
 */
public enum PacketType {
    /** A whole message. */
    EAGER(0, true),
    /** A part of a message. */
    SEGMENT(1, true),
    /** A message that its receiver is to read from the ranges. Under the extension there may be none. */
    RENDEZVOUS(2, true),
    /** Ends a transfer in success. */
    DONE(3, false),
    ATOMIC(4, true),
    ATOMIC_RESULT(5, false),
    /** Receives that its sender has posted. */
    CREDIT(6, false),

    /** A write through the target's software. It has all of its bytes, or none and is pulled. */
    WRITE(64, true),
    /** A read through the target's software. */
    READ(65, true),
    /** Asks whether a read or a write would be granted. */
    INQUIRY(66, true),
    /** The remote data of a write that the device has made. */
    WRITTEN(67, true),
    /** Asks for the bytes of a transfer as {@link #DATA}. */
    PULL(68, false),
    DATA(69, false),
    /** Ends a transfer in error. */
    ABORT(70, false),
    /** Names its sender's RDMA queue pair, which is called the lane on the wire and in the statistics. */
    LANE(71, false),
    /** How many bytes of a long message its receiver has read. */
    PROGRESS(72, false),
    /** Asks the sender of a long message to pause its {@link #DATA} if the control word is 1, and to go on if it is 0. */
    PAUSE(73, false);

    private static final int FIRST_OF_EXTENSION = 64;
    private static final @Nullable PacketType[] BY_CODE = new PacketType[256];

    static {
        for (PacketType type : values()) {
            BY_CODE[type.code] = type;
        }
    }

    final int code;
    private final boolean request;

    PacketType(int code, boolean request) {
        this.code = code;
        this.request = request;
    }

    static @Nullable PacketType of(byte code) {
        return BY_CODE[Byte.toUnsignedInt(code)];
    }

    public boolean isRequest() {
        return request;
    }

    public boolean isExtension() {
        return code >= FIRST_OF_EXTENSION;
    }
}
