package org.fabric.shell.pair;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.fabric.shell.FakeRegistry;
import org.junit.jupiter.api.Test;

class PeerProcessTest {
    private final FakeRegistry registry = new FakeRegistry();
    private final ByteArrayOutputStream err = new ByteArrayOutputStream();

    private PeerProcess start(String script) {
        return PeerProcess.start(List.of("sh", "-c"), List.of(script), registry, new PrintStream(err, true, UTF_8));
    }

    @Test
    void peerGetsTheSettingsAndOnlyItsErrorsAreShown() {
        registry.values = Map.of("FI_FAKE_NAME", "configured");
        try (PeerProcess peer = start("echo result; echo $FI_FAKE_NAME >&2; exit 3")) {
            assertThatThrownBy(() -> peer.accompany(() -> {})).hasMessageContaining("status 3");
        }
        assertThat(err.toString(UTF_8)).isEqualTo("peer: configured\n");
    }

    @Test
    void peerThatNeverConnectsEndsTheWait() {
        try (var listener = ControlListener.open(new InetSocketAddress(Sockets.loopback(false), 0));
                PeerProcess peer = start("exit 4")) {
            assertThatThrownBy(() -> listener.accept(Duration.ofSeconds(1), peer::checkStarting))
                    .hasMessageContaining("status 4 before it connected");
        }
    }

    @Test
    void closeEndsThePeer() throws InterruptedException {
        ProcessHandle child;
        try (PeerProcess peer = start("echo $$ >&2; exec sleep 50")) {
            while (!err.toString(UTF_8).endsWith("\n")) {
                Thread.sleep(5);
            }
            child = ProcessHandle.of(Long.parseLong(err.toString(UTF_8).replaceAll("\\D", "")))
                    .orElseThrow();
        }
        assertThat(child.isAlive()).isFalse();
    }
}
