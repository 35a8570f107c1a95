package org.fabric.prov.tcp.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.fabric.api.ErrorCode;
import org.fabric.api.RemoteRegion;
import org.fabric.prov.tcp.wire.Dialect;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A host that has gone is given up on time, and a peer that is merely slow never is. */
class TimeoutTest {
    private static final Duration TIMEOUT = Duration.ofMillis(Simulation.PEER_TIMEOUT_MILLIS);

    private final Simulation net = new Simulation(Dialect.EXTENDED, 1, 100_000, 64 << 20);
    private final Side a = net.a;
    private final Side b = net.b;

    @AfterEach
    void close() {
        net.close();
    }

    @Test
    void aLostHostFailsEveryKindOfOperationWithinTheTimeout() {
        RemoteRegion region = b.expose(b.allocate(100, true));
        a.stream.unplug();
        assertThat(a.inject(0, 8)).isTrue();
        List<Transfer> pending = List.of(
                a.send(1, 8),
                a.send(2, 1 << 20),
                a.read(a.allocate(100, true), region),
                a.write(a.span(3, 100), region),
                a.increment(region),
                a.receive(8));

        net.pass(TIMEOUT.multipliedBy(7).dividedBy(8).minusMillis(20), a);
        assertThat(pending).noneMatch(Transfer::hasEnded);
        net.pass(TIMEOUT.dividedBy(8), a);

        pending.forEach(transfer ->
                transfer.assertFailed(ErrorCode.PEER_GONE, "has not answered for 30000 ms (FI_TCP_PEER_TIMEOUT_MS)"));
        assertThat(a.injectsReportedLost()).isEqualTo(1);
    }

    @Test
    void aPeerThatDoesNotPollForLongLosesNothing() {
        List<Transfer> sends = List.of(a.send(0, 60_000), a.send(1, 60_000), a.send(2, 60_000));
        net.pass(TIMEOUT.multipliedBy(5), a);
        assertThat(sends).noneMatch(Transfer::hasEnded);

        for (int number = 0; number < sends.size(); number++) {
            Transfer receive = b.receive(60_000);
            net.finish(receive, sends.get(number));
            receive.assertGot(number, 60_000);
            sends.get(number).assertSucceeded();
        }
    }
}
