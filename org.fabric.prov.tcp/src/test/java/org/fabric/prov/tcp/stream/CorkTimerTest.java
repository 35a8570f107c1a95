package org.fabric.prov.tcp.stream;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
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

    @Test
    void bytesLeaveWithoutAnotherCallAndTheThreadThenEnds() throws Exception {
        assertThat(timer.arm(near)).isTrue();
        List<Thread> threads = Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals("fabric-tcp-cork"))
                .toList();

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
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private static byte[] loopback(int port) {
        return ByteBuffer.allocate(16)
                .put((byte) 2)
                .putShort(2, (short) port)
                .putInt(4, 0x7f000001)
                .array();
    }
}
