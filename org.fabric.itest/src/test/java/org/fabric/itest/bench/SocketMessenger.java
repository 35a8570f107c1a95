package org.fabric.itest.bench;

import java.io.EOFException;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** Uses a blocking UNIX-domain socket of the JDK, which is what a wait in the library is compared with. */
final class SocketMessenger implements Messenger {
    private final ByteBuffer message = ByteBuffer.allocateDirect(Long.BYTES);
    private final SocketChannel channel;

    SocketMessenger(Partner partner, boolean listens, Path path) throws IOException {
        UnixDomainSocketAddress address = UnixDomainSocketAddress.of(path);
        if (listens) {
            try (ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
                listener.bind(address);
                partner.swap("listening");
                channel = listener.accept();
            }
            Files.delete(path);
        } else {
            partner.swap("waiting");
            channel = SocketChannel.open(address);
        }
    }

    @Override
    public void send(int count, long word) throws IOException {
        for (int i = 0; i < count; i++) {
            channel.write(message.clear().putLong(0, word));
        }
    }

    @Override
    public long receive(int count) throws IOException {
        for (int i = 0; i < count; i++) {
            for (message.clear(); message.hasRemaining(); ) {
                if (channel.read(message) < 0) {
                    throw new EOFException("the other process has gone");
                }
            }
        }
        return message.getLong(0);
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
