package org.fabric.prov.efa.wire;

import org.fabric.util.transfer.Reasons;

/** A number in the fixed header of some {@link PacketType}. */
public enum Field {
    /** The place of a message or an atomic among those of its sender, from 0. */
    MESSAGE_ID(4),
    /** Names a transfer at the side that the bytes leave. */
    SEND_ID(4),
    /** Names a transfer at the side that the bytes reach. */
    RECEIVE_ID(4),
    /** The bytes of the whole transfer. */
    LENGTH(8),
    /** Where this packet's bytes belong. */
    OFFSET(8),
    /** The first bytes of a message, which come in packets although the rest is to be read. */
    RUNT_LENGTH(8),
    /** The bytes in this packet. */
    SEGMENT_LENGTH(8),
    /** How many more bytes the receiver takes. */
    WINDOW(8),
    /** How many bytes a reader takes before it asks for more. */
    FIRST_WINDOW(4),
    /** A wish for a window, in packets, which receivers ignore. */
    CREDIT_REQUEST(4),
    TARGET_COUNT(4),
    SOURCE_COUNT(4),
    DATATYPE(4),
    OPERATION(4),
    CONNECTION_ID(4),
    PADDING(4),
    /** Extension: the requests that the receiver has dealt with so far. */
    CONSUMED(4),
    /** Extension: a transfer of the endpoint that gets this packet, or -1 if its id is not known. */
    YOUR_ID(4),
    /** Extension: a transfer of the endpoint that sends this packet, or -1. */
    MY_ID(4),
    /** Extension: why a transfer ends; see {@link Reasons}. */
    REASON(4),
    /** Extension: 1 for a write and 0 for a read. */
    WRITES(4);

    final int size;

    Field(int size) {
        this.size = size;
    }
}
