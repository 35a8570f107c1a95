package org.fabric.prov.tcp.wire;

import java.util.EnumSet;
import org.jspecify.annotations.Nullable;

/**
 * The kinds of frame. Codes below 64 are libfabric's, and the rest belong to {@link Dialect#EXTENDED}.
 *
 * <p>A long message takes three frames, which together are a <i>rendezvous</i>. The sender announces the message with a
 * request to send (RTS), the receiver answers clear to send (CTS) once it has a receive, and {@link #DATA} follows.
 */
public enum Opcode {
    /** An untagged message with its bytes. */
    MESSAGE(0),

    /** A tagged message with its bytes. */
    TAGGED(1),

    /** Asks for the bytes of a registered region. */
    READ(2),

    /** Answers the oldest read or fetching atomic. */
    RESPONSE(3),

    /** Carries bytes to a registered region. */
    WRITE(4),

    /** Announces a tagged message under a rendezvous id. */
    TAGGED_RTS(5),

    /** Asks for the bytes of an announced message. */
    CTS(6),

    /** Carries the bytes of an announced message. */
    DATA(7),

    /** libfabric's acknowledgement of the oldest frame that asked for one. It shares the code of {@link #MESSAGE}. */
    PLAIN_ACK(0),

    /** Announces an untagged message under a rendezvous id. */
    RTS(64),

    /** Carries an atomic's operands, and then its compare values. */
    ATOMIC(65),

    /** Acknowledges any number of frames, returns credit, and counts the injected messages that have been taken. */
    ACK(66),

    /** Says why an access was denied, in place of its acknowledgement or its response. */
    NAK(67),

    /** Says that an announced message has lost its buffer, in place of its {@link #DATA}. */
    CANCEL(68),

    /** Follows each chunk of a payload but the last, and says whether the payload goes on or is cut short. */
    CHUNK_END(69);

    private static final int FIRST_EXTENDED = 64;
    private static final @Nullable Opcode[] BY_CODE = new Opcode[256];

    static {
        EnumSet.complementOf(EnumSet.of(PLAIN_ACK)).forEach(opcode -> BY_CODE[opcode.code] = opcode);
    }

    private final int code;

    Opcode(int code) {
        this.code = code;
    }

    /** Returns the opcode that a byte stands for, or null if the dialect has none. */
    static @Nullable Opcode of(int code, Dialect dialect) {
        return code < FIRST_EXTENDED || dialect.isExtended() ? BY_CODE[code] : null;
    }

    int code() {
        return code;
    }

    /** Returns whether the frame is a message together with its bytes. */
    public boolean isMessage() {
        return this == MESSAGE || this == TAGGED;
    }

    public boolean isRts() {
        return this == TAGGED_RTS || this == RTS;
    }

    public boolean isTagged() {
        return this == TAGGED || this == TAGGED_RTS;
    }

    /** Returns whether the frame is part of its sender's own send, write, read or atomic, and not an answer. */
    public boolean isTransmit() {
        return isMessage() || isRts() || this == DATA || this == WRITE || this == READ || this == ATOMIC;
    }
}
