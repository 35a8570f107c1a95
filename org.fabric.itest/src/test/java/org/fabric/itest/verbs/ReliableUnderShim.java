package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.fabric.itest.verbs.Rxm.count;
import static org.fabric.itest.verbs.Rxm.expose;
import static org.fabric.itest.verbs.Rxm.introduce;
import static org.fabric.itest.verbs.Rxm.pass;
import static org.fabric.itest.verbs.Rxm.write;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.api.ClosedException;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.Noise;
import org.fabric.itest.support.Connector;
import org.fabric.util.verbs.Abi;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Connected and unconnected endpoints on a device that refuses, fails, or tells its keys. */
class ReliableUnderShim {
    private static final Shim SHIM = Shim.load();
    private static final int LARGE = 200_000;

    @RegisterExtension
    final Roce roce = new Roce();

    @BeforeEach
    void heal() {
        SHIM.shim_reset();
    }

    @ParameterizedTest
    @CsvSource({"256, 256", "255, 96", "95, 64", "63, 0"})
    void inlineSizeStepsDownWhereTheDriverRefusesWithoutAnErrno(int limit, int taken) throws Exception {
        SHIM.shim_limit_inline(limit);
        Station station = roce.open(EndpointType.RDM);
        Peer self = introduce(station, station);

        pass(station, self, station, 1);
        pass(station, self, station, 150);

        assertThat(SHIM.shim_inline_taken()).isEqualTo(taken);
    }

    @Test
    void inlineSizeThatWasDemandedIsNamedWhenItIsRefused() {
        SHIM.shim_limit_inline(96);
        Connector connector = Roce.connector(roce.open(EndpointType.MSG, "FI_VERBS_INLINE_SIZE", 128));

        assertThatThrownBy(() -> connector.join(connector))
                .hasMessageContainingAll("128 bytes inline (FI_VERBS_INLINE_SIZE)", "Invalid argument");
    }

    @Test
    void writeWhoseAcknowledgementIsLostIsNotMadeAgain() throws Exception {
        Station initiator = roce.open(EndpointType.RDM);
        Station target = roce.open(EndpointType.RDM);
        Buffer flag = target.domain.buffers().allocate(8);
        RemoteRegion region = expose(target, flag);
        pass(target, introduce(target, initiator), initiator, 8);
        Peer peer = introduce(initiator, target);

        SHIM.shim_fail_next(Shim.WRITE, Shim.RETRIES_EXCEEDED);
        Operation write = write(initiator, peer, initiator.text, 8, region);
        target.runUntil("the write", () -> flag.getLong(0) != 0);
        flag.putLong(0, 0);
        Rxm.finish(write, initiator, target);

        assertThat(flag.getLong(0)).isZero();
        write.fails(ErrorCode.IO_ERROR, "was not repeated");
        Operation next = write(initiator, peer, initiator.text, 8, region);
        Rxm.finish(next, initiator, target);
        next.succeeds();
    }

    @Test
    void longMessageIsOpenedToNobodyWhereTheDeviceHasNoWindows() throws Exception {
        SHIM.shim_hide_windows();
        Station sender = roce.open(EndpointType.RDM);
        Station receiver = sender.sibling();
        long lastOffered = SHIM.shim_offered_key();

        pass(sender, introduce(sender, receiver), receiver, LARGE);

        assertThat(SHIM.shim_offered_key()).isEqualTo(lastOffered);
        assertThat(count(receiver, "received.pulled")).isEqualTo(1);
    }

    @Test
    void keyOfALongMessageOpensOnlyThatMessageWhileItIsSent() throws Exception {
        Station sender = roce.open(EndpointType.RDM);
        Station receiver = sender.sibling();
        Peer forth = introduce(sender, receiver);
        Peer back = introduce(receiver, sender);
        Buffer memory = sender.domain.buffers().allocate(LARGE + 8);
        Noise noise = new Noise(1, LARGE);
        noise.fill(memory, 0);
        Buffer copy = sender.domain.buffers().allocate(LARGE);

        for (boolean beyond : List.of(false, true)) {
            long announced = count(sender, "sent.rendezvous");
            Operation send = sender.start(context -> sender.endpoint.sendTagged(forth, 1, memory, 0, LARGE, context));
            sender.runUntil("the announcement", () -> count(sender, "sent.rendezvous") > announced);
            sender.runFor(Duration.ofMillis(50));
            RemoteRegion known = new RemoteRegion(SHIM.shim_offered_address(), SHIM.shim_offered_key(), LARGE + 8);
            read(receiver, back, copy, known, 0).succeeds();
            if (beyond) {
                read(receiver, back, copy, known, LARGE).fails(ErrorCode.KEY_REJECTED, "key");
            }

            receiver.receive(back, 1, copy).succeeds();
            send.succeeds();

            noise.check(copy, 0);
            read(receiver, back, copy, known, 0).fails(ErrorCode.KEY_REJECTED, "key");
        }
        assertThat(count(sender, "sent.windowed")).isEqualTo(2);
    }

    @Test
    void failedReceiveEndsItsConnectionWithTheDevicesStatus() throws Exception {
        Station station = roce.open(EndpointType.RDM);
        Station sender = roce.open(EndpointType.RDM);
        Peer forth = introduce(sender, station);
        Peer back = introduce(station, sender);
        pass(sender, forth, station, 8);
        Operation receive = station.receive(back, 1, 8);
        sender.send(forth, 1, 8).succeeds();

        SHIM.shim_fail_next(Shim.RECEIVE, Shim.LOCAL_PROTECTION_ERROR);

        receive.fails(ErrorCode.PEER_GONE, "IBV_WC_LOC_PROT_ERR");
    }

    @Test
    void fatalEventOfAQueuePairEndsThatConnectionAndAPortsEventsEndNone() throws Exception {
        Station station = roce.open(EndpointType.MSG);
        Connector connector = Roce.connector(station);
        MsgEndpoint doomed = connector.join(connector).get(0);
        List<MsgEndpoint> spared = connector.join(connector);
        Buffer memory = station.domain.buffers().allocate(8);
        Operation lost = station.start(context -> doomed.receive(memory, 0, 8, context));
        Operation kept = station.start(context -> spared.get(0).receive(memory, 0, 8, context));

        List.of(Abi.IBV_EVENT_PORT_ERR, Abi.IBV_EVENT_LID_CHANGE, Abi.IBV_EVENT_PORT_ACTIVE)
                .forEach(SHIM::shim_raise);
        SHIM.shim_raise_for_pair(
                Abi.IBV_EVENT_QP_FATAL,
                doomed.statistics().get("verbs.queue_pair").intValue());

        lost.fails(ErrorCode.IO_ERROR, "IBV_EVENT_QP_FATAL");
        connector.expect(doomed, Event.Kind.SHUTDOWN, ErrorCode.IO_ERROR);
        station.start(context -> spared.get(1).send(memory, 0, 8, context)).succeeds();
        kept.succeeds();
    }

    @Test
    void deviceThatFailsEndsEveryOperationAndTheEndpoint() throws Exception {
        Station station = roce.open(EndpointType.RDM);
        Station other = station.sibling();
        Peer peer = introduce(station, other);
        pass(station, peer, other, 8);
        List<Operation> pending = new ArrayList<>();
        pending.add(station.send(peer, 1, LARGE));
        pending.add(station.receive(peer, 2, 8));
        pending.add(station.receive(null, 3, 8));

        SHIM.shim_raise(Abi.IBV_EVENT_DEVICE_FATAL);

        station.sleepUntil("their ends", () -> pending.stream().allMatch(Operation::hasEnded));
        assertThat(pending).allMatch(operation -> operation.message.contains("IBV_EVENT_DEVICE_FATAL"));
        assertThatThrownBy(() -> station.receive(null, 4, 8))
                .isInstanceOf(ClosedException.class)
                .hasMessageContaining("IBV_EVENT_DEVICE_FATAL");
    }

    private static Operation read(Station station, Peer peer, Buffer local, RemoteRegion region, long offset)
            throws InterruptedException {
        return station.start(context -> station.endpoint.read(peer, local, 0, 8, region, offset, context));
    }
}
