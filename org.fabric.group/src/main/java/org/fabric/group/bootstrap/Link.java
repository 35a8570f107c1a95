package org.fabric.group.bootstrap;

import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** A connection between rank 0 and another rank. It carries frames, each after its length, and never blocks. */
final class Link {
    /** The other side's rank, or -1 while rank 0 does not know it. */
    int rank = -1;

    int nonce;

    private final SocketChannel channel;
    private final SelectionKey key;
    private final int maxFrameBytes;
    private final ByteBuffer length = ByteBuffer.allocate(Integer.BYTES);
    private @Nullable ByteBuffer frame;
    private ByteBuffer unsent = ByteBuffer.allocate(0);

    Link(SocketChannel channel, Selector selector, int maxFrameBytes) throws IOException {
        this.channel = channel;
        this.maxFrameBytes = maxFrameBytes;
        key = channel.configureBlocking(false).register(selector, SelectionKey.OP_READ, this);
    }

    /** Returns a frame with room for so many bytes. */
    static ByteBuffer newFrame(int bytes) {
        return ByteBuffer.allocate(Integer.BYTES + bytes).putInt(bytes);
    }

    /** Takes a frame that has been filled, for {@link #flush()} to send. The one before must have left. */
    void queue(ByteBuffer filled) {
        unsent = filled.duplicate().flip();
    }

    /** Sends what the socket takes, and returns whether that was all. */
    boolean flush() throws IOException {
        if (unsent.hasRemaining()) {
            channel.write(unsent);
            key.interestOps(
                    unsent.hasRemaining() ? SelectionKey.OP_READ | SelectionKey.OP_WRITE : SelectionKey.OP_READ);
        }
        return !unsent.hasRemaining();
    }

    /** Returns the next frame if all of it has come. */
    @Nullable
    ByteBuffer receive() throws IOException {
        if (frame == null) {
            if (!fill(length)) {
                return null;
            }
            int bytes = length.getInt(0);
            if (bytes < 0 || bytes > maxFrameBytes) {
                throw new ProtocolException("the other side speaks another protocol");
            }
            frame = ByteBuffer.allocate(bytes);
        }
        ByteBuffer whole = frame;
        if (!fill(whole)) {
            return null;
        }
        frame = null;
        length.clear();
        return whole.flip();
    }

    void close() {
        Star.closeQuietly(channel);
    }

    private boolean fill(ByteBuffer target) throws IOException {
        if (target.hasRemaining() && channel.read(target) < 0) {
            throw new EOFException("the connection was closed");
        }
        return !target.hasRemaining();
    }
}
