package org.fabric.prov.verbs.rxm;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.stream.IntStream;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.prov.verbs.sim.SimHost;
import org.fabric.prov.verbs.sim.SimNetwork;
import org.fabric.prov.verbs.sim.SimOperation;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How links between simulated hosts are made, watched and ended. All time-outs have their default values. */
class LinkLifeTest {
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(30);
    private static final Duration PROBE_PERIOD = Duration.ofSeconds(5);

    private final SimNetwork network = new SimNetwork(1);
    private final SimHost low = network.addHost();
    private final SimHost high = network.addHost();

    @AfterEach
    void close() {
        network.close();
    }

    @Test
    void endsThatDialEachOtherAtAboutTheSameTimeKeepOneConnection() {
        for (int seed = 0; seed < 30; seed++) {
            try (SimNetwork seeded = new SimNetwork(seed)) {
                SimHost first = seeded.addHost();
                SimHost second = seeded.addHost();
                SimOperation forth = first.send(second, 1, first.blank(8));
                IntStream.range(0, seed).forEach(step -> seeded.step());

                second.send(first, 2, second.blank(8)).succeeds();

                forth.succeeds();
                first.receive(second, 2, first.blank(8)).succeeds();
                second.receive(first, 1, second.blank(8)).succeeds();
                assertThat(first.count("connections.accepted") + second.count("connections.accepted"))
                        .as("seed %d", seed)
                        .isEqualTo(1);
            }
        }
    }

    @Test
    void endpointTalksToItself() {
        Buffer copy = low.direct(new byte[200_000]);
        SimOperation send = low.send(low, 1, low.direct(MessageProtocolTest.noise(200_000)));

        low.receive(low, 1, copy).succeeds();

        send.succeeds();
        assertThat(SimHost.content(copy)).isEqualTo(MessageProtocolTest.noise(200_000));
    }

    @Test
    void peerThatDoesNotPollIsWaitedForBeyondTheTimeOut() {
        high.paused = true;
        SimOperation send = low.send(high, 1, low.blank(8));
        network.runFor(CONNECT_TIMEOUT.multipliedBy(3));
        assertThat(send.hasEnded()).isFalse();

        high.paused = false;

        send.succeeds();
    }

    @Test
    void hostThatNeverAnswersFailsAtTheTimeOut() {
        high.adapter.unplugged = true;

        Duration time = low.send(high, 1, low.blank(8)).fails(ErrorCode.PEER_GONE, "FI_CONNECT_TIMEOUT_MS");

        assertThat(time).isBetween(CONNECT_TIMEOUT, CONNECT_TIMEOUT.plusSeconds(1));
    }

    @Test
    void closedEndpointFailsItsCallerAtOnce() {
        low.peer(high);
        high.endpoint.close();

        Duration time = low.send(high, 1, low.blank(8)).fails(ErrorCode.PEER_GONE, "nobody listens");

        assertThat(time).isLessThan(Duration.ofMillis(10));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void lostHostIsFoundByAProbeWhileAReceiveWaitsForIt(boolean devicesGiveUp) {
        network.devicesGiveUp = devicesGiveUp;
        low.connectTo(high);
        SimOperation receive = low.receive(high, 1, low.blank(8));

        high.adapter.unplugged = true;

        assertThat(receive.fails(ErrorCode.PEER_GONE, devicesGiveUp ? "RETRY_EXC" : "has not answered a probe"))
                .isLessThan(PROBE_PERIOD.plusSeconds(2));
    }

    @Test
    void pausedPeerPassesItsProbesAndAnIdleOneGetsNone() {
        low.connectTo(high);
        network.runFor(PROBE_PERIOD.multipliedBy(4));
        assertThat(low.count("probes")).isZero();
        high.paused = true;

        SimOperation receive = low.receive(high, 1, low.blank(8));
        network.runFor(PROBE_PERIOD.multipliedBy(4).plusSeconds(1));

        assertThat(low.count("probes")).isEqualTo(4);
        assertThat(receive.hasEnded()).isFalse();
    }

    @Test
    void answerToAProbeCountsEvenIfThisEndHasNotPolledForLong() {
        low.connectTo(high);
        SimOperation receive = low.receive(high, 1, low.blank(8));
        network.runUntil(() -> low.count("probes") == 1);
        low.paused = true;
        network.runFor(Duration.ofSeconds(20));
        low.paused = false;

        high.send(low, 1, high.blank(8));

        receive.succeeds();
    }

    @Test
    void lostHostThatNothingWaitsForIsFoundWhenAnotherPeerConnects() {
        low.connectTo(high);
        high.adapter.unplugged = true;
        network.runFor(PROBE_PERIOD.multipliedBy(2));
        assertThat(low.count("peers.failed")).isZero();

        network.addHost().connectTo(low);

        network.runUntil(() -> low.peer(high).hasFailed());
        assertThat(low.count("peers")).isEqualTo(1);
    }

    @Test
    void shortageAtTheCalleeIsReportedOnceAndTheCallerGetsInLater() {
        high.adapter.maxPairs = 0;
        SimOperation send = low.send(high, 1, low.blank(8));
        network.runFor(Duration.ofSeconds(5));

        high.adapter.maxPairs = Integer.MAX_VALUE;

        send.succeeds();
        assertThat(high.faults).singleElement().asString().contains("cannot accept a connection");
    }

    @Test
    void peerThatClosesFailsItsOwnOperationsAndNoOthers() {
        SimHost bystander = network.addHost();
        SimOperation doomed = low.send(high, 1, low.direct(new byte[200_000]));
        SimOperation spared = low.send(bystander, 1, low.direct(new byte[200_000]));
        network.settle();

        high.endpoint.close();

        doomed.fails(ErrorCode.PEER_GONE, "has shut down, closed or died");
        bystander.receive(null, 1, bystander.blank(200_000));
        spared.succeeds();
    }

    @Test
    void deviceThatFailsEndsEveryOperationAndClosesItsEndpoint() {
        low.connectTo(high);
        SimOperation anyReceive = low.receive(null, 1, low.blank(8));
        SimOperation farReceive = high.receive(low, 1, high.blank(8));

        low.adapter.fail();

        anyReceive.fails(ErrorCode.CANCELED, "sim0 has failed");
        farReceive.fails(ErrorCode.PEER_GONE, "");
        assertThat(low.faults).containsExactly("sim0 has failed");
    }
}
