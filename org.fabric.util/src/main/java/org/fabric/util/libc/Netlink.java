package org.fabric.util.libc;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * A socket on which the kernel answers questions about the network; see netlink(7). The kernel writes each part of an
 * answer during our own calls, so nothing here waits. Not thread-safe.
 *
 * <pre>
 * message     0 length   4 type   6 flags   8 sequence   12 port   16 a structure, and then attributes
 * attribute   0 length   2 type   4 value, padded to a multiple of 4 bytes
 * </pre>
 */
final class Netlink implements AutoCloseable {
    static final int AF_NETLINK = 16;
    static final int SOCK_RAW = 3;
    static final int NETLINK_ROUTE = 0;
    static final int HEADER_SIZE = 16;
    static final int NLMSG_ERROR = 2;
    static final int NLMSG_DONE = 3;
    static final int NLM_F_REQUEST = 0x1;
    static final int NLM_F_MULTI = 0x2;
    static final int NLM_F_DUMP_INTR = 0x10;
    static final int NLM_F_DUMP = 0x300;
    static final int ATTRIBUTE_TYPE_MASK = 0x3fff;

    private static final int ATTRIBUTE_HEADER_SIZE = 4;
    private static final int DUMP_ATTEMPTS = 4;
    private static final String ACTION = "ask the kernel about the network";

    private final byte[] datagram = new byte[64 << 10];
    private final int socket =
            Errno.check(Libc.C.socket(AF_NETLINK, SOCK_RAW | UnixSockets.SOCK_NONBLOCK_CLOEXEC, NETLINK_ROUTE), ACTION);

    /** Returns the attributes that follow a structure of this size, by type. */
    static Map<Integer, ByteBuffer> attributes(ByteBuffer body, int structureSize) {
        Map<Integer, ByteBuffer> attributes = new HashMap<>();
        for (int at = structureSize; at < body.limit(); at += aligned(body.getChar(at))) {
            attributes.put(
                    body.getChar(at + Short.BYTES) & ATTRIBUTE_TYPE_MASK,
                    slice(body, at + ATTRIBUTE_HEADER_SIZE, body.getChar(at) - ATTRIBUTE_HEADER_SIZE));
        }
        return attributes;
    }

    /** Appends an attribute whose value has a multiple of 4 bytes. */
    static void putAttribute(ByteBuffer request, int type, byte[] value) {
        request.putShort((short) (ATTRIBUTE_HEADER_SIZE + value.length))
                .putShort((short) type)
                .put(value);
    }

    static ByteBuffer allocate(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.nativeOrder());
    }

    static ByteBuffer slice(ByteBuffer bytes, int at, int length) {
        return bytes.slice(at, length).order(ByteOrder.nativeOrder());
    }

    /**
     * Reads every row of a table. A pass may skip rows if the table changes meanwhile, so such a pass is repeated, and
     * the reader may see a row more than once.
     */
    void dump(int type, int structureSize, Consumer<ByteBuffer> reader) {
        int result = -Errno.EINTR;
        for (int attempt = 0; attempt < DUMP_ATTEMPTS && result == -Errno.EINTR; attempt++) {
            result = exchange(type, NLM_F_DUMP, allocate(structureSize), reader);
        }
        if (result < 0 && result != -Errno.EINTR) {
            throw Errno.exception(-result, ACTION);
        }
    }

    /** Asks for one row. The reader is not called if there is none. */
    void get(int type, ByteBuffer request, Consumer<ByteBuffer> reader) {
        exchange(type, 0, request, reader);
    }

    @Override
    public void close() {
        Libc.close(socket);
    }

    /** Returns 0 or the kernel's negated error, which is {@link Errno#EINTR} if a dump was disturbed. */
    private int exchange(int type, int flags, ByteBuffer body, Consumer<ByteBuffer> reader) {
        send(type, flags, body);
        boolean disturbed = false;
        while (true) {
            int length = (int) Errno.check(Libc.C.recv(socket, datagram, datagram.length, 0), ACTION);
            ByteBuffer messages = slice(ByteBuffer.wrap(datagram), 0, length);
            for (int at = 0; at < length; at += aligned(messages.getInt(at))) {
                ByteBuffer answer = slice(messages, at + HEADER_SIZE, messages.getInt(at) - HEADER_SIZE);
                int kind = messages.getChar(at + 4);
                int answerFlags = messages.getChar(at + 6);
                disturbed |= (answerFlags & NLM_F_DUMP_INTR) != 0;
                if (kind == NLMSG_ERROR) {
                    return answer.getInt(0);
                } else if (kind == NLMSG_DONE) {
                    return disturbed ? -Errno.EINTR : 0;
                }
                reader.accept(answer);
                if ((answerFlags & NLM_F_MULTI) == 0) {
                    return 0;
                }
            }
        }
    }

    private void send(int type, int flags, ByteBuffer body) {
        int length = HEADER_SIZE + body.remaining();
        byte[] request = new byte[length];
        slice(ByteBuffer.wrap(request), 0, length)
                .putInt(length)
                .putShort((short) type)
                .putShort((short) (NLM_F_REQUEST | flags))
                .position(HEADER_SIZE)
                .put(body);
        Errno.check(Libc.C.send(socket, request, length, 0), ACTION);
    }

    private static int aligned(int length) {
        return (length + 3) & ~3;
    }
}
