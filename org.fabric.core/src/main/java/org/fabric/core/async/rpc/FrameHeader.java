package org.fabric.core.async.rpc;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/**
 * The header of a frame, which is its remote completion data.
 *
 * <pre>
 *    63     60 59   56 55         32 31          10 9      0
 *   ┌─────────┬───────┬─────────────┬──────────────┬────────┐
 *   │ version │ kind  │  argument   │  generation  │  slot  │
 *   └─────────┴───────┴─────────────┴──────────────┴────────┘
 *                                    ╰───── the call's id ──╯
 * </pre>
 *
 * The generation tells a call from earlier ones in its slot.
 */
final class FrameHeader {
    static final int MAX_PAYLOAD = 128 << 10;
    static final int MAX_METHOD = 0xffff;

    private static final int SLOT_BITS = 10;
    static final int SLOTS = 1 << SLOT_BITS;

    private static final long VERSION = 1;
    private static final List<Kind> KINDS = List.of(Kind.values());

    /** What a frame is. The codes count from 0, in this order. */
    enum Kind {
        /** The argument is the method. */
        REQUEST(0),
        /** The argument is the method, and the payload is the request's length. */
        REQUEST_OFFER(1),
        REQUEST_PULL(2),
        /** The argument is the chunk's index. */
        REQUEST_CHUNK(3),
        /** The argument is 1 if it may pass its request, which is still being sent, and otherwise 0. */
        CANCEL(4),
        REPLY(5),
        /** The payload is the reply's length. */
        REPLY_OFFER(6),
        REPLY_PULL(7),
        /** The argument is the chunk's index. */
        REPLY_CHUNK(8),
        /** The argument is libfabric's error number, and the payload is the cause in UTF-8. */
        ERROR(9);

        private final long code;

        Kind(int code) {
            this.code = code;
        }
    }

    private FrameHeader() {}

    static long of(Kind kind, int id, int argument) {
        return VERSION << 60 | kind.code << 56 | (long) argument << 32 | Integer.toUnsignedLong(id);
    }

    static int id(int generation, int slot) {
        return generation << SLOT_BITS | slot;
    }

    static int slot(int id) {
        return id & (SLOTS - 1);
    }

    static Kind kindOf(long header) {
        int code = (int) (header >>> 56) & 0xf;
        if (header >>> 60 != VERSION || code >= KINDS.size()) {
            throw violation("a message that is no frame of version " + VERSION);
        }
        return KINDS.get(code);
    }

    static int idOf(long header) {
        return (int) header;
    }

    static int argumentOf(long header) {
        return (int) (header >>> 32) & 0xffffff;
    }

    /** Returns the payload of an offer: a length, in four little-endian bytes. */
    static byte[] offer(int length) {
        return ByteBuffer.allocate(Integer.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(length)
                .array();
    }

    static int offeredLength(byte[] offer) {
        int length = offer.length == Integer.BYTES
                ? ByteBuffer.wrap(offer).order(ByteOrder.LITTLE_ENDIAN).getInt()
                : 0;
        if (length <= MAX_PAYLOAD) {
            throw violation("an offer without a valid length");
        }
        return length;
    }

    /** Takes what the peer has sent. */
    static FabricException violation(String what) {
        return new FabricException(ErrorCode.PROTOCOL_ERROR, "the peer has broken the protocol of calls with " + what);
    }
}
