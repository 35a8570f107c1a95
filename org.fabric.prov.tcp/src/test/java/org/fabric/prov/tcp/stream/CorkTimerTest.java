package org.fabric.prov.tcp.stream;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.Pages;
import org.fabric.util.libc.TcpSockets;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** On a real socket, where the kernel alone would keep corked bytes for 200 ms. */
class CorkTimerTest {
    private static final int ROUNDS = 50;
    private static final int BELOW_KERNEL_LIMIT_MILLIS = 100;

    private final CorkTimer timer = new CorkTimer();
    private final ByteBuffer memory = ByteBuffer.allocateDirect(1).put(0, (byte) 7);
    private Socket far;
    private int near;

    @BeforeEach
    void connect() throws IOException {
        try (ServerSocket listener = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
            near = TcpSockets.connect(loopback(0), loopback(listener.getLocalPort()));
            far = listener.accept();
        }
        TcpSockets.tune(near, 10, 3);
    }

    @AfterEach
    void close() throws IOException {
        timer.forget(near);
        Libc.close(near);
        far.close();
    }

    /** The second repetition needs a new thread. */
    @Test
    void bytesLeaveWithoutAnotherCallAndTheThreadThenEnds() throws Exception {
        long timers = openTimers();
        for (int i = 0; i < 2; i++) {
            assertBytesLeave();
            for (Thread thread : Thread.getAllStackTraces().keySet()) {
                if (thread.getName().equals("fabric-tcp-cork")) {
                    thread.join();
                }
            }
            assertThat(openTimers()).isLessThanOrEqualTo(timers);
        }
    }

    @Test
    void aConversationThatHasPostponedTheTimerStillHasItsLastBytesSent() throws IOException {
        for (long start = System.nanoTime(); System.nanoTime() - start < 20_000_000; ) {
            assertThat(timer.arm(near)).isTrue();
            timer.disarm(near);
        }
        assertBytesLeave();
    }

    private void assertBytesLeave() throws IOException {
        // One round that beats the kernel shows the push, however busy the machine is in the others.
        boolean pushed = false;
        for (int i = 0; i < ROUNDS && !pushed; i++) {
            long start = System.nanoTime();
            assertThat(timer.arm(near)).isTrue();
            assertThat(TcpSockets.sendCorked(near, Pages.addressOf(memory), 1)).isOne();
            assertThat(far.getInputStream().read()).isEqualTo(7);
            pushed = (System.nanoTime() - start) / 1_000_000 < BELOW_KERNEL_LIMIT_MILLIS;
        }
        assertThat(pushed).isTrue();
    }

    private static long openTimers() throws IOException {
        long count = 0;
        try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(Path.of("/proc/self/fd"))) {
            for (Path descriptor : descriptors) {
                try {
                    count += Files.readSymbolicLink(descriptor).toString().contains("timerfd") ? 1 : 0;
                } catch (NoSuchFileException closed) {
                    // Another thread has closed it since the listing.
                }
            }
        }
        return count;
    }

    private static byte[] loopback(int port) {
        return ByteBuffer.allocate(16)
                .put((byte) 2)
                .putShort(2, (short) port)
                .putInt(4, 0x7f000001)
                .array();
    }
}
