package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.fabric.api.EndpointType.RDM;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Addresses that change hands, or must not. A successor is a new peer and sees no old message, a live owner is
 * undisturbed by claims, and one of several rivals wins.
 */
class RestartIT {
    private static final int OLD = 0;
    private static final int NEW = 100;
    private static final int COUNT = 10;
    private static final int UNUSED_TAG = 999;

    @RegisterExtension
    final Stage stage = new Stage();

    /** When the survivor next makes progress. */
    enum Attention {
        BEFORE_THE_RESTART,
        ONLY_AFTER_THE_SUCCESSOR_HAS_STARTED_TO_SEND
    }

    @ForEachEntry(on = RDM, choosingAddresses = true)
    void successorIsANewPeerAndNoOldMessageReachesIt(Entry entry, Attention attention) throws Exception {
        Station survivor = stage.open(entry);
        ChildJvm first = stage.start(() -> {
            Station station = entry.open();
            sendAll(station, station.meet(Line.PARENT), OLD);
            Parent.send("sent");
            station.serve(Line.PARENT);
        });
        Peer old = survivor.meet(Line.to(first));
        survivor.hear(Line.to(first));
        sendAll(survivor, old, OLD);
        first.pause();
        Operation unread = survivor.send(old, OLD + COUNT, 8, TransmitFlags.DELIVERY_COMPLETE);
        Operation large = survivor.send(old, OLD + COUNT + 1, Messages.LARGEST);
        Operation waiting = survivor.receive(old, NEW, 100);
        first.kill();
        if (attention == Attention.BEFORE_THE_RESTART) {
            waiting.ends();
        }

        ChildJvm second = stage.start(successor(
                entry, old.address().toString(), survivor.endpoint.address().toString()));
        second.expect("sending");

        for (Operation operation : List.of(unread, large, waiting)) {
            operation.findsThePeerGone();
        }
        survivor.send(old, UNUSED_TAG, 8).findsThePeerGone();
        Peer fresh = survivor.peers.insert(old.address());
        assertThat(fresh).isNotSameAs(old);
        sendAll(survivor, fresh, NEW);
        receiveAll(survivor, fresh, NEW);
        receiveAll(survivor, old, OLD);
        survivor.receive(old, Station.ANY, 100).findsThePeerGone();
        second.send("finish");
        Stage.succeeds(second);
        survivor.assertSettled();
    }

    @ForEachEntry(on = RDM, choosingAddresses = true)
    void addressInLiveUseIsRefusedAndItsOwnerIsUndisturbed(Entry entry) throws Exception {
        Station station = stage.open(entry);
        ChildJvm owner = stage.start(Conversation.partner(entry));
        Conversation conversation = new Conversation(station, Line.to(owner));
        Address address = conversation.peer.address();
        for (int round = 0; round < Soak.count(4, 100); round++) {
            if (round % 2 == 1) {
                owner.pause();
            }
            FabricException refusal = catchThrowableOfType(FabricException.class, () -> entry.openAt(address));
            assertThat(refusal.code()).isEqualTo(ErrorCode.ADDRESS_IN_USE);
            assertThat(refusal).hasMessageContaining(address.withoutSecret().toString());
            owner.resume();
            conversation.advance(20);
        }
        Station newcomer = stage.open(entry);
        newcomer.start(context -> newcomer.endpoint.send(
                        newcomer.peers.insert(address),
                        newcomer.text,
                        0,
                        8,
                        TransmitFlags.DELIVERY_COMPLETE,
                        0,
                        context))
                .succeeds();
        conversation.finish();
        Stage.succeeds(owner);
    }

    @ForEachEntry(on = RDM, choosingAddresses = true)
    void oneOfSeveralRivalsGetsAFreeAddress(Entry entry) throws Exception {
        Station previous = entry.open();
        Address address = previous.endpoint.address();
        previous.close();
        for (int round = 0; round < Soak.count(20, 1000); round++) {
            CyclicBarrier start = new CyclicBarrier(3);
            List<Task<Optional<Station>>> rivals = Stream.generate(() -> new Task<>("rival", () -> {
                        start.await();
                        return claim(entry, address);
                    }))
                    .limit(start.getParties())
                    .toList();
            List<Station> winners = new ArrayList<>();
            for (Task<Optional<Station>> rival : rivals) {
                rival.join().map(stage::keep).ifPresent(winners::add);
            }
            assertThat(winners).hasSize(1);
            try (Station winner = winners.get(0)) {
                // It finds itself by its address, which the losers must have left intact.
                winner.send(winner.peers.insert(address), round, 8).succeeds();
                winner.receive(null, Station.ANY, 8).delivers(round, 8);
            }
        }
    }

    private static Optional<Station> claim(Entry entry, Address address) {
        try {
            return Optional.of(entry.openAt(address));
        } catch (FabricException e) {
            assertThat(e.code()).as("%s", e).isEqualTo(ErrorCode.ADDRESS_IN_USE);
            return Optional.empty();
        }
    }

    private static Script successor(Entry entry, String own, String survivor) {
        return () -> {
            Station station = entry.openAt(Address.parse(own));
            Peer peer = station.insert(survivor);
            Operation first = station.send(peer, NEW, 100);
            Parent.send("sending");
            first.succeeds();
            for (int number = NEW + 1; number < NEW + COUNT; number++) {
                station.send(peer, number, 100).succeeds();
            }
            receiveAll(station, null, NEW);
            Operation more = station.receive(null, Station.ANY, 100);
            station.serve(Line.PARENT);
            assertThat(station.endpoint.cancel(more)).as("%s", more).isTrue();
        };
    }

    private static void sendAll(Station station, Peer peer, int first) throws InterruptedException {
        for (int number = first; number < first + COUNT; number++) {
            station.send(peer, number, 100).succeeds();
        }
    }

    private static void receiveAll(Station station, Peer peer, int first) throws InterruptedException {
        for (int number = first; number < first + COUNT; number++) {
            station.receive(peer, Station.ANY, 100).delivers(number, 100);
        }
    }
}
