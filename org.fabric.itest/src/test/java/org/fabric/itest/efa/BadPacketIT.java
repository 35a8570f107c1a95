package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.prov.efa.wire.Field.CONSUMED;
import static org.fabric.prov.efa.wire.Field.LENGTH;
import static org.fabric.prov.efa.wire.Field.MESSAGE_ID;
import static org.fabric.prov.efa.wire.Field.OFFSET;
import static org.fabric.prov.efa.wire.PacketType.CREDIT;
import static org.fabric.prov.efa.wire.PacketType.EAGER_RTM;
import static org.fabric.prov.efa.wire.PacketType.EAGER_RTW;
import static org.fabric.prov.efa.wire.PacketType.LONGCTS_RTM;
import static org.fabric.prov.efa.wire.PacketType.LONGREAD_RTM;
import static org.fabric.prov.efa.wire.PacketType.MEDIUM_RTM;
import static org.fabric.prov.efa.wire.PacketType.SHORT_RTR;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.Noise;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Handshake;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.prov.efa.wire.RawAddress;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Packets that break the protocol, sent to a live endpoint. They may cost it their sender, and nothing else. */
class BadPacketIT {
    private static final int GUARD = 4096;
    private static final int SIZE = 100_000;

    @RegisterExtension
    final Network network = new Network();

    /** The answer to such a CTS can overtake the ABORT that the close of the region has sent. */
    @Test
    void aReaderThatAsksForMoreOfAReadThatHasEndedHearsThatItsKeyIsGone() throws Exception {
        play(scene -> {
            try (RawPeer raw = new RawPeer(scene.adapter, scene.station).listen()) {
                raw.shakeHands(Set.of(Handshake.Feature.EXTENSION));
                for (boolean forRead : List.of(true, false)) {
                    raw.aborts.clear();
                    raw.send(
                            raw.header(PacketType.CTS)
                                    .forRead(forRead)
                                    .set(Field.SEND_ID, 7)
                                    .set(Field.WINDOW, 8),
                            0);
                    raw.runUntil(() -> !raw.aborts.isEmpty());
                    assertThat(raw.aborts).containsExactly(forRead ? 2 : 0);
                }
            }
        });
    }

    @Test
    void eachViolationIsNamedAndCutsOffItsSenderAlone() throws Exception {
        play(scene -> {
            scene.expect("ends inside its headers", raw -> raw.send());
            scene.expect("type 64 and version 3", raw -> raw.send(new byte[] {64, 3, 0, 0, 0, 0, 0, 0}));
            scene.expect("type 147 and version 4", raw -> raw.send(new byte[] {(byte) 147, 4, 0, 0}));
            scene.expect("message -1 where 0", raw -> raw.send(message(raw, -1), 8));
            scene.expect("message 65536 where 0", raw -> raw.send(message(raw, 65_536), 8));
            scene.expect("message 1 twice", raw -> {
                raw.send(message(raw, 1), 8);
                raw.send(message(raw, 1), 8);
            });
            scene.expect("at offset 96 of a medium message of 100", raw -> raw.send(segment(raw, 100, 96), 8));
            scene.expect("of 1099511627776, which may have", raw -> raw.send(segment(raw, 1L << 40, 0), 8));
            scene.expect("does not fit the rest", raw -> {
                raw.send(segment(raw, 16, 0), 8);
                raw.send(segment(raw, 16, 4), 8);
            });
            scene.expect(
                    "add up to its 4 bytes",
                    raw -> raw.send(raw.header(LONGCTS_RTM).set(LENGTH, 4), 8));
            scene.expect(
                    "add up to its 9 bytes",
                    raw -> raw.send(raw.header(LONGREAD_RTM).set(LENGTH, 9), 0));
            scene.expect("without a target", raw -> raw.send(raw.header(SHORT_RTR), 0));
            scene.expect("a write of 16 bytes to a range of 8", raw -> {
                Packet write = raw.header(EAGER_RTW);
                write.targets().add(scene.region.base() + SIZE - 8, 8, scene.region.key());
                raw.send(write, 16);
            });
            scene.expect("never made", raw -> raw.send(raw.header(CREDIT).set(CONSUMED, 1), 0));
            scene.expect("than it had credit for", raw -> {
                for (int id = 1; id <= 129; id++) {
                    raw.send(message(raw, id).extended(true), 8);
                }
            });
        });
    }

    @Test
    void deviceLetsAPeerReadOnlyAMessageUnderWayAndARegionWithTheRight() throws Exception {
        play(scene -> {
            Station station = scene.station;
            try (RawPeer raw = new RawPeer(scene.adapter, station).listen()) {
                raw.shakeHands(Set.of(Handshake.Feature.RDMA_READ));
                int length = 1 << 20;
                Buffer buffer = station.domain.buffers().allocate(length + 16);
                Operation send =
                        station.start(context -> station.endpoint.sendTagged(raw.peer, 1, buffer, 8, length, context));
                raw.runUntil(() -> raw.offer != null);
                long start = raw.offer.sources().address(0);
                long key = raw.offer.sources().key(0);
                assertThat(raw.canRead(start, key)).isTrue();
                assertThat(raw.canRead(start - 1, key)).isFalse();
                assertThat(raw.canRead(start + length, key)).isFalse();

                raw.send(raw.header(PacketType.EOR).set(Field.SEND_ID, raw.offer.get(Field.SEND_ID)), 0);
                send.succeeds();
                assertThat(raw.canRead(start, key)).isFalse();

                RemoteRegion writable = station.domain
                        .register(buffer, Set.of(Access.REMOTE_WRITE))
                        .remote();
                assertThat(raw.canRead(writable.base(), writable.key())).isFalse();
                assertThat(raw.canRead(scene.region.base(), scene.region.key())).isTrue();
            }
        });
    }

    @Test
    void packetThatNamesAnotherSenderIsDropped() throws Exception {
        play(scene -> {
            RawAddress other = RawAddress.of(scene.bystander.endpoint.address());
            try (RawPeer raw = new RawPeer(scene.adapter, scene.station).listen()) {
                Packet message = new Packet().reset(EAGER_RTM).withTag(true, 0);
                raw.send(message.from(other, false), 8);
                raw.send(message.reset(EAGER_RTM).withTag(true, 0).from(other, true), 8);
            }
            assertThat(scene.station.endpoint.statistics())
                    .containsEntry("efa.packets.dropped", 2L)
                    .containsEntry("efa.received.eager", 0L);
        });
    }

    @Test
    void randomPacketsEndEveryOperationOnceAndTouchNoOtherMemory() throws Exception {
        play(scene -> {
            Random random = Soak.random();
            for (int session = 0; session < Soak.count(300, 30_000); session++) {
                scene.fuzz(random);
            }
            for (String reached : List.of(
                    "received.eager",
                    "received.medium",
                    "received.longcts",
                    "received.longread",
                    "served.reads",
                    "served.writes",
                    "served.atomics",
                    "served.denials")) {
                assertThat(Efa.count(scene.station, "efa." + reached))
                        .as(reached)
                        .isPositive();
            }
        });
    }

    private void play(Plot plot) throws Exception {
        // Every wait here sleeps, and on a busy machine a yield for each packet would take most of the time.
        network.shm(false).set("EFA_SIM_YIELD", 0);
        Team.play(network.hosts("a"), team -> {
            try (Adapter adapter = RawPeer.openAdapter()) {
                Scene scene = new Scene(team, adapter);
                plot.run(scene);
                scene.assertUnharmed();
            }
        });
    }

    private static Packet message(RawPeer raw, int id) {
        return raw.header(EAGER_RTM).set(MESSAGE_ID, id);
    }

    private static Packet segment(RawPeer raw, long length, long offset) {
        return raw.header(MEDIUM_RTM).set(LENGTH, length).set(OFFSET, offset);
    }

    private interface Plot extends Serializable {
        void run(Scene scene) throws InterruptedException;
    }

    private interface Offence {
        void commit(RawPeer raw) throws InterruptedException;
    }

    /** A station with a well-behaved peer. All that it exposes or receives into lies between guards. */
    private static final class Scene {
        final Adapter adapter;
        final Station station;
        final Station bystander;
        final RemoteRegion region;

        private final Noise guard = new Noise(1, GUARD);
        private final Buffer memory;
        private final Peer target;

        Scene(Team team, Adapter adapter) {
            this.adapter = adapter;
            station = team.open();
            bystander = team.keep(station.sibling());
            target = bystander.peers.insert(station.endpoint.address());
            memory = station.domain.buffers().allocate(SIZE + 2 * GUARD);
            guard.fill(memory, 0);
            guard.fill(memory, GUARD + SIZE);
            region = station.domain
                    .register(memory.span(GUARD, SIZE), Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                    .remote();
        }

        void expect(String cause, Offence offence) throws InterruptedException {
            try (RawPeer raw = new RawPeer(adapter, station).listen()) {
                Operation receive = station.receive(raw.peer, 1, 8);
                offence.commit(raw);
                receive.fails(ErrorCode.PROTOCOL_ERROR, cause);
                station.send(raw.peer, 1, 8).fails(ErrorCode.PROTOCOL_ERROR, cause);
            }
            assertUnharmed();
        }

        /** Starts an operation of each protocol with a new peer, which babbles until it is cut off. */
        void fuzz(Random random) throws InterruptedException {
            try (RawPeer raw = new RawPeer(adapter, station).listen()) {
                Babbler babbler = new Babbler(raw, region, random);
                long failed = Efa.count(station, "efa.peers.failed");
                List<Operation> operations = new ArrayList<>();
                for (Predicate<Operation> call : calls(raw.peer)) {
                    if (random.nextBoolean()) {
                        operations.add(station.start(call));
                    }
                }
                for (int left = 40; left > 0 && Efa.count(station, "efa.peers.failed") == failed; left--) {
                    babbler.say();
                }
                raw.send();
                raw.runUntil(() -> operations.stream().allMatch(Operation::hasEnded));
                station.peers.remove(raw.peer);
            }
            station.poll();
            station.strays.clear();
            assertThat(Efa.count(station, "efa.held.bytes")).isZero();
        }

        void assertUnharmed() throws InterruptedException {
            guard.check(memory, 0);
            guard.check(memory, GUARD + SIZE);
            Operation send = bystander.send(target, 7, SIZE);
            station.receive(null, 7, SIZE).delivers(7, SIZE);
            send.succeeds();
            assertThat(Efa.count(station, "efa.held.bytes")).isZero();
        }

        private List<Predicate<Operation>> calls(Peer peer) {
            RdmEndpoint endpoint = station.endpoint;
            Buffer text = station.text;
            return List.of(
                    context -> endpoint.receiveTagged(peer, 0, 0, memory, GUARD, SIZE, ReceiveFlags.NONE, context),
                    context ->
                            endpoint.receiveTagged(peer, 0, 0, memory, GUARD + SIZE - 8, 8, ReceiveFlags.NONE, context),
                    context -> endpoint.sendTagged(peer, 0, text, 0, 8, TransmitFlags.DELIVERY_COMPLETE, 0, context),
                    context -> endpoint.sendTagged(peer, 0, text, 0, SIZE, context),
                    context -> endpoint.sendTagged(peer, 0, text, 0, 1 << 20, context),
                    context -> endpoint.write(peer, text, 0, SIZE, region, 0, context),
                    context -> endpoint.read(peer, memory, GUARD, SIZE, region, 0, context),
                    context -> endpoint.read(peer, memory, GUARD + SIZE - 8, 8, region, 0, context),
                    context ->
                            Efa.fetchAdd(station, peer, station.domain.buffers().wrap(new byte[16]), region, context));
        }
    }
}
