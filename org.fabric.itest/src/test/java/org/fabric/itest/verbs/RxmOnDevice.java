package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.verbs.Rxm.count;
import static org.fabric.itest.verbs.Rxm.expose;
import static org.fabric.itest.verbs.Rxm.introduce;
import static org.fabric.itest.verbs.Rxm.pass;
import static org.fabric.itest.verbs.Rxm.write;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.fabric.api.Buffer;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.faults.Messages;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.Noise;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What the ofi_rxm protocol does beyond the API's promises, which the conformance suite checks. */
class RxmOnDevice {
    private static final int LARGE = 200_000;

    @RegisterExtension
    final Roce roce = new Roce();

    @Test
    void lengthAndMemoryChooseTheProtocol() throws Exception {
        Station station = roce.open(EndpointType.RDM);
        Peer self = introduce(station, station);

        for (int length : List.of(16_384, 16_385, 131_072, 131_073)) {
            pass(station, self, station, length);
        }
        Buffer heap = station.domain.buffers().wrap(new byte[LARGE]);
        Operation send = station.start(context -> station.endpoint.sendTagged(self, 1, heap, 0, LARGE, context));
        station.receive(null, 1, LARGE).succeeds();
        send.succeeds();

        assertThat(station.endpoint.statistics())
                .containsAllEntriesOf(Map.of(
                        "rxm.sent.eager", 1L,
                        "rxm.sent.segmented", 2L,
                        "rxm.sent.rendezvous", 2L,
                        "rxm.received.pulled", 1L));
    }

    /** A request leaves only when its endpoint polls, so both have dialed before either hears of the other. */
    @Test
    void endpointsThatDialEachOtherAtOnceKeepOneConnectionAndEveryMessage() throws Exception {
        List<Station> pair = List.of(roce.open(EndpointType.RDM), roce.open(EndpointType.RDM));
        List<Operation> sends = new ArrayList<>();
        for (int number = 0; number < 10; number++) {
            Station from = pair.get(number % 2);
            sends.add(from.send(introduce(from, pair.get(1 - number % 2)), number, 100));
        }

        pair.get(0).runUntil("the sends", () -> {
            pair.get(1).poll();
            return sends.stream().allMatch(Operation::hasEnded);
        });

        for (int number = 0; number < 10; number++) {
            sends.get(number).succeeds();
            pair.get(1 - number % 2).receive(null, Station.ANY, 100).delivers(number, 100);
        }
        assertThat(pair).allMatch(end -> count(end, "connections.dialed") > 0);
        assertThat(pair).map(end -> count(end, "connections.accepted")).containsExactlyInAnyOrder(0L, 1L);
    }

    @Test
    void targetThatHasBeenHeardFromNeedNotPollForRma() throws Exception {
        Station initiator = roce.open(EndpointType.RDM);
        Station target = roce.open(EndpointType.RDM);
        Buffer memory = target.domain.buffers().allocate(LARGE);
        RemoteRegion region = expose(target, memory);
        pass(target, introduce(target, initiator), initiator, 8);
        Peer peer = introduce(initiator, target);

        for (int length : List.of(8, LARGE)) {
            Buffer local = initiator.domain.buffers().allocate(2L * length);
            Noise noise = new Noise(length, length);
            noise.fill(local, 0);
            write(initiator, peer, local, length, region).succeeds();
            initiator
                    .start(context -> initiator.endpoint.read(peer, local, length, length, region, 0, context))
                    .succeeds();
            noise.check(memory, 0);
            noise.check(local, length);
        }
    }

    @Test
    void badKeyCostsALaneAndNoOtherOperation() throws Exception {
        Station station = roce.open(EndpointType.RDM);
        Station target = station.sibling();
        Peer peer = introduce(station, target);
        Buffer memory = station.domain.buffers().allocate(LARGE);
        RemoteRegion good = expose(target, memory);
        RemoteRegion bad = new RemoteRegion(good.base(), good.key() ^ 0xff, LARGE);
        Buffer local = station.domain.buffers().allocate(LARGE);
        Noise noise = new Noise(1, LARGE);
        noise.fill(local, 0);
        pass(station, peer, target, 8);

        Operation refused = write(station, peer, local, 8, bad);
        Operation behind = write(station, peer, local, LARGE, good);
        pass(station, peer, target, Messages.LARGEST);

        refused.fails(ErrorCode.KEY_REJECTED, "no open region has that key");
        behind.succeeds();
        noise.check(memory, 0);
        long before = count(station, "write.device");
        write(station, peer, local, LARGE, good).succeeds();
        assertThat(count(station, "write.device")).isEqualTo(before + 1);
        assertThat(count(station, "lanes.lost")).isPositive();
    }

    @Test
    void awaitedPeerIsProbedAndNeedNotPollToPass() throws Exception {
        Station station = roce.open(EndpointType.RDM, "FI_VERBS_PROBE_MS", 5);
        Station silent = roce.open(EndpointType.RDM);
        Peer peer = introduce(station, silent);
        pass(station, peer, silent, 8);

        Operation receive = station.receive(peer, 1, 8);
        station.runUntil("three probes", () -> count(station, "probes") >= 3);

        silent.send(introduce(silent, station), 1, 8).succeeds();
        receive.delivers(1, 8);
    }

    @Test
    void injectorWithoutCreditsProbesItsPeer() throws Exception {
        Station station = roce.open(EndpointType.RDM, "FI_VERBS_PROBE_MS", 5);
        Station silent = roce.open(EndpointType.RDM);
        Peer peer = introduce(station, silent);
        pass(station, peer, silent, 8);
        station.runFor(Duration.ofMillis(20));
        long before = count(station, "probes");

        station.runUntil("a refusal", () -> !station.endpoint.injectTagged(peer, 1, station.text, 0, 8));

        station.runUntil("three probes", () -> count(station, "probes") >= before + 3);
        station.assertSettled();
    }

    @Test
    void writeThatWasMadeSucceedsEvenIfItsTargetClosesBeforeThePoll() throws Exception {
        Station initiator = roce.open(EndpointType.RDM);
        Station target = roce.open(EndpointType.RDM);
        Buffer flag = target.domain.buffers().allocate(8);
        RemoteRegion region = expose(target, flag);
        pass(target, introduce(target, initiator), initiator, 8);
        Peer peer = introduce(initiator, target);

        Operation write = write(initiator, peer, initiator.text, 8, region);
        target.runUntil("the write", () -> flag.getLong(0) != 0);
        target.close();
        // A send after a pause looks at the connections before the completions.
        Thread.sleep(200);
        initiator.send(peer, 1, 8).findsThePeerGone();

        write.succeeds();
    }

    @Test
    void badHeaderEndsThatConnectionAlone() throws Exception {
        Station station = roce.open(EndpointType.RDM);
        Station bystander = station.sibling();
        Peer peer = introduce(bystander, station);
        pass(bystander, peer, station, 8);
        String port = roce.oddPeer("lie", Roce.HOST).readLine();

        Operation receive =
                station.receive(station.insert("fi_sockaddr_in://" + Roce.HOST + ":" + port), Station.ANY, 8);

        receive.fails(ErrorCode.PROTOCOL_ERROR, "EAGER of 72 bytes whose header contradicts it");
        pass(bystander, peer, station, LARGE);
    }
}
