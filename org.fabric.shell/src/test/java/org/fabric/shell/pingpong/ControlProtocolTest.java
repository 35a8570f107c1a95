package org.fabric.shell.pingpong;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.shell.pair.ControlChannel;
import org.fabric.shell.pair.ControlListener;
import org.fabric.shell.pair.Sockets;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A plain socket plays the C tool, on a little-endian host. */
class ControlProtocolTest {
    private static final String IPV4_NAME = "\0\0\0\20" + "\2\0\0\0" + "\2\0\17\240\177\0\0\1\0\0\0\0\0\0\0\0";

    private Socket peer;
    private ControlChannel control;

    @BeforeEach
    void connect() throws Exception {
        try (var listener = ControlListener.open(new InetSocketAddress(Sockets.loopback(false), 0))) {
            peer = new Socket(
                    listener.address().getAddress(), listener.address().getPort());
            control = listener.accept(Duration.ofMillis(500), () -> {});
        }
    }

    @AfterEach
    void close() throws IOException {
        peer.close();
        control.close();
    }

    private void peerSends(String bytes) throws IOException {
        peer.getOutputStream().write(bytes.getBytes(ISO_8859_1));
    }

    private String allThatPeerGot() throws IOException {
        control.close();
        return new String(peer.getInputStream().readAllBytes(), ISO_8859_1);
    }

    private static void assertFails(ErrorCode code, String cause, Executable call) {
        assertThatThrownBy(call::execute)
                .hasMessageContaining(cause)
                .isInstanceOfSatisfying(
                        FabricException.class, e -> assertThat(e.code()).isEqualTo(code));
    }

    @Test
    void names() throws Exception {
        Address ipv4 = Address.parse("fi_sockaddr_in://127.0.0.1:4000");
        peerSends(IPV4_NAME);
        assertThat(control.receiveName()).isEqualTo(ipv4);
        control.sendName(ipv4);
        control.sendName(Address.parse("fi_shm://a"));
        assertThat(allThatPeerGot()).isEqualTo(IPV4_NAME + "\0\0\0\13" + "\11\0\0\0" + "fi_shm://a\0");
    }

    @Test
    void roundOfAClient() throws Exception {
        peerSends("a\0cnt ok\0");
        Rounds rounds = new Rounds(control, true, () -> {});
        rounds.begin();
        rounds.end(1500);
        assertThat(allThatPeerGot()).isEqualTo("q\0" + "1500\0\0\0\0\0\0");
    }

    @Test
    void roundOfAServer() throws Exception {
        peerSends("q\0" + "10\0\0\0\0\0\0\0\0");
        Rounds rounds = new Rounds(control, false, () -> {});
        rounds.begin();
        rounds.end(10);
        assertThat(allThatPeerGot()).isEqualTo("a\0cnt ok\0");
    }

    @Test
    void anotherCountIsRefused() throws Exception {
        peerSends("11\0\0\0\0\0\0\0\0");
        assertFails(ErrorCode.PROTOCOL_ERROR, "a round of 10", () -> new Rounds(control, false, () -> {}).end(10));
    }

    @ParameterizedTest
    @ValueSource(strings = {"\0\0\0\0", "\377\377\377\377", "GET / HTTP", "\0\0\0\1\143\0\0\0x"})
    void garbageIsNotAName(String bytes) throws Exception {
        peerSends(bytes);
        assertFails(ErrorCode.PROTOCOL_ERROR, "address", control::receiveName);
    }

    @Test
    void silenceEndsInATimeoutAndTheEndpointAdvancesMeanwhile() {
        AtomicInteger polls = new AtomicInteger();
        assertFails(ErrorCode.TIMED_OUT, "500 ms", new Rounds(control, false, polls::incrementAndGet)::begin);
        assertThat(polls).hasPositiveValue();
    }

    @Test
    void hangingUpWaitsForThePeerToDoTheSame() throws Exception {
        AtomicInteger polls = new AtomicInteger();
        control.hangUp(() -> {
            if (polls.incrementAndGet() == 3) {
                assertThatCode(peer::shutdownOutput).doesNotThrowAnyException();
            }
        });
        assertThat(polls).hasValueGreaterThanOrEqualTo(3);
        assertThat(peer.getInputStream().read()).isEqualTo(-1);
    }

    @Test
    void aPeerThatNeverHangsUpTimesOut() {
        assertFails(ErrorCode.TIMED_OUT, "the end of the control connection", () -> control.hangUp(() -> {}));
    }

    @Test
    void lookingConsumesNothingAndSeesTheEnd() throws Exception {
        assertThat(control.state()).isEqualTo(ControlChannel.State.SILENT);
        peerSends("\7");
        peer.close();
        while (control.state() != ControlChannel.State.READABLE) {
            Thread.sleep(1);
        }
        assertThat(control.awaitByte()).isEqualTo((byte) 7);
        assertFails(ErrorCode.PEER_GONE, "peer gone", control::receiveName);
        assertThat(control.state()).isEqualTo(ControlChannel.State.CLOSED);
    }
}
