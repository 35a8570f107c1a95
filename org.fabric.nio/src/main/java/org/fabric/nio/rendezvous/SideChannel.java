package org.fabric.nio.rendezvous;

import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import org.fabric.nio.link.ByteQueue;
import org.fabric.nio.loop.EventLoop;

/**
 * A connection between the background threads of two processes. A message is a line of text: a verb, a number, and
 * whatever the verb needs. Only the background thread uses it.
 */
final class SideChannel {
    /** The version of everything that two processes share: these messages, the marker, the segment and the frames. */
    static final int VERSION = 1;

    private static final int MAX_LINE = 2048;
    private static final int MAX_TEXT = 1000;
    private static final int MAX_BACKLOG = 16 << 20;

    private final SocketChannel channel;
    private final EventLoop loop;
    private final Handler handler;
    private final SelectionKey key;
    private final ByteBuffer input = ByteBuffer.allocate(MAX_LINE);
    private final ByteBuffer output = ByteBuffer.allocate(MAX_LINE).flip();
    private final ByteQueue backlog = new ByteQueue();
    private boolean closed;

    /** The kinds of message. Each says who sends it, and what its number and text are. */
    enum Verb {
        /** The server, on its side port: the version. */
        GREETING,
        /** The client, on the side port: the port at which it awaits the session. */
        DIAL_BACK,
        /** The server: the version, and its providers. */
        OFFER,
        /** The client: the provider that it has picked, and its address there. */
        CHOICE,
        /** The server has opened that provider. */
        READY,
        /** Either: why the two processes cannot use the fabric. */
        NO_FABRIC,
        /** The server's listener has closed. */
        RETIRED,
        /** The client: its number for a connection, and that connection's addresses. */
        CLAIM,
        /** The server: the connection's number, the challenge, and the invitation to a link. */
        GRANT,
        /** The client has sent the marker of this connection. */
        MARKED,
        /** Either has done all that it will for this connection: and why that is not on the fabric, if it is not. */
        END
    }

    interface Handler {
        /** Takes a message. An {@link IllegalArgumentException} says that it breaks the protocol. */
        void received(Verb verb, long number, String text) throws IOException;

        void lost(String why);
    }

    /** Takes over a non-blocking channel, which may still be connecting, even if it throws. */
    SideChannel(SocketChannel channel, EventLoop loop, Handler handler) throws IOException {
        this.channel = channel;
        this.loop = loop;
        this.handler = handler;
        try {
            if (channel.supportedOptions().contains(StandardSocketOptions.TCP_NODELAY)) {
                channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
                channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
            }
            int ops = channel.isConnected() ? SelectionKey.OP_READ : SelectionKey.OP_CONNECT;
            key = loop.register(channel, ops, ready -> serve());
        } catch (IOException e) {
            channel.close();
            throw e;
        }
    }

    /** Queues a message. It goes out, with any others, when the background thread next selects. */
    void send(Verb verb, long number, String text) {
        if (backlog.size() > MAX_BACKLOG) {
            loop.execute(() -> lose("the peer does not read"));
        } else if (key.isValid()) {
            String cut = text.substring(0, Math.min(text.length(), MAX_TEXT)).replace('\n', ' ');
            ByteBuffer line = StandardCharsets.US_ASCII.encode(verb + " " + number + " " + cut + "\n");
            backlog.put(line, line.remaining());
            if (channel.isConnected()) {
                key.interestOps(SelectionKey.OP_READ | SelectionKey.OP_WRITE);
            }
        }
    }

    private void serve() {
        try {
            if (channel.finishConnect()) {
                read();
                if (key.isValid()) {
                    write();
                }
            }
        } catch (IOException | IllegalArgumentException e) {
            lose(Carriers.describe(e));
        }
    }

    private void read() throws IOException {
        if (channel.read(input) < 0) {
            throw new EOFException("the peer has closed");
        }
        input.flip();
        for (int end = 0; end < input.limit() && key.isValid(); end++) {
            if (input.get(end) == '\n') {
                String[] words = new String(
                                input.array(), input.position(), end - input.position(), StandardCharsets.US_ASCII)
                        .split(" ", 3);
                input.position(end + 1);
                if (words.length < 3) {
                    throw new ProtocolException("a message lacks its number or text");
                }
                handler.received(
                        Verb.valueOf(words[0]), Long.parseLong(words[1]), words[2].replaceAll("\\P{Print}", "?"));
            }
        }
        if (!input.compact().hasRemaining()) {
            throw new ProtocolException("a message is longer than " + MAX_LINE + " bytes");
        }
    }

    private void write() throws IOException {
        do {
            backlog.take(output.compact());
        } while (output.flip().hasRemaining() && channel.write(output) > 0);
        key.interestOps(SelectionKey.OP_READ | (output.hasRemaining() ? SelectionKey.OP_WRITE : 0));
    }

    /** Closes it, and tells the handler. */
    void lose(String why) {
        if (!closed) {
            close();
            handler.lost(why);
        }
    }

    void close() {
        closed = true;
        EventLoop.discard(channel);
    }
}
