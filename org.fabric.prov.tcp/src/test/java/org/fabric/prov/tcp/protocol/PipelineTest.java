package org.fabric.prov.tcp.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.tcp.wire.Dialect;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The kernel may hold a write back only behind a whole message that the peer answers at once. */
class PipelineTest {
    private static final int DEEP = FrameScheduler.PIPELINE_DEPTH + 2;

    private Simulation net = new Simulation(Dialect.EXTENDED, 1, 1 << 20, 64 << 20);

    @AfterEach
    void close() {
        net.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 20_000})
    void onlyTheDeepEndOfABurstIsMerged(int length) {
        send(DEEP - 1, length);
        assertThat(isMerging()).isFalse();
        send(1, length);
        assertThat(isMerging()).isTrue();

        net.settle(net.a, net.b);
        send(1, length);
        assertThat(isMerging()).isFalse();
    }

    @Test
    void anInjectLeavesAtOnceAndSoDoesTheBatchBehindIt() {
        send(DEEP, 8);
        assertThat(net.a.inject(0, 8)).isTrue();
        assertThat(isMerging()).isFalse();

        for (int i = 0; i < DEEP; i++) {
            net.a.send(net.a.span(0, 8), TransmitFlags.of(TransmitFlag.MORE));
        }
        send(1, 8);
        assertThat(isMerging()).isFalse();
    }

    @Test
    void aSendThatCompletesLocallyLeavesAtOnce() {
        send(DEEP, 8);
        net.a.send(net.a.span(0, 8), TransmitFlags.of(TransmitFlag.INJECT_COMPLETE));
        assertThat(isMerging()).isFalse();
    }

    @Test
    void theRestOfAMessageLeavesAtOnce() {
        use(new Simulation(Dialect.EXTENDED, 1, DEEP * 20_024 + 100, 64 << 20));
        send(DEEP + 1, 20_000);
        net.settle(net.b);
        net.a.stream.dispatch();
        assertThat(net.a.stream.unacknowledgedBytes()).isEqualTo(20_024 - 100);
        assertThat(isMerging()).isFalse();
    }

    @Test
    void nothingIsMergedForLibfabric() {
        use(new Simulation(Dialect.RENDEZVOUS, 1, 1 << 20, 64 << 20));
        send(2 * DEEP, 8);
        assertThat(isMerging()).isFalse();
    }

    private void use(Simulation other) {
        net.close();
        net = other;
    }

    private void send(int count, int length) {
        for (int i = 0; i < count; i++) {
            net.a.send(0, length);
        }
    }

    private boolean isMerging() {
        return net.a.stream.usesNagle();
    }
}
