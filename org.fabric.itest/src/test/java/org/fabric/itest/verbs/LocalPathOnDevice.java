package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.fabric.api.AuthKey;
import org.fabric.api.Buffer;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Peer;
import org.fabric.itest.faults.ChildSuite;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Script;
import org.fabric.itest.faults.Station;
import org.fabric.itest.support.Children;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Unconnected endpoints reach their own host through shm, as they do by default. */
class LocalPathOnDevice {
    private static final String SHM = "FI_VERBS_ENABLE_SHM_TRANSFER";

    @RegisterExtension
    final Roce roce = new Roce();

    @RegisterExtension
    final Children children = new Children();

    @Test
    void oneKeyServesALocalPeerThroughShmAndAnotherThroughTheDevice() throws Exception {
        Station target = roce.open(EndpointType.RDM, SHM, 1);
        Buffer memory = target.domain.buffers().allocate(8);
        var region = Rxm.expose(target, memory);

        for (int local : new int[] {1, 0}) {
            Station initiator = roce.open(EndpointType.RDM, SHM, local);
            Buffer word = initiator.domain.buffers().allocate(8);
            word.putLong(0, 41 + local);
            Operation write = Rxm.write(initiator, Rxm.introduce(initiator, target), word, 8, region);
            Rxm.finish(write, initiator, target);

            write.succeeds();
            assertThat(memory.getLong(0)).isEqualTo(41 + local);
            assertThat(Rxm.count(initiator, "peers.shm")).isEqualTo(local);
            assertThat(Rxm.count(initiator, "connections.dialed")).isEqualTo(1 - local);
        }
    }

    @Test
    void keyedEndpointAdmitsOnlyItsKeyThroughShm() throws Exception {
        Station server = keyed("the key of the server");
        Station client = keyed("the key of the server");
        Rxm.pass(client, Rxm.introduce(client, server), server, 8);
        Rxm.pass(server, Rxm.introduce(server, client), client, 8);
        assertThat(Rxm.count(client, "connections.dialed")).isZero();

        for (Station other : List.of(keyed("the key of another service"), roce.open(EndpointType.RDM, SHM, 1))) {
            assertDenied(other, server);
            assertDenied(client, other);
        }
        assertThat(Rxm.count(server, "peers.shm")).isOne();
    }

    @Test
    void sendOfASegmentedLengthCompletesWithoutItsReceive() throws Exception {
        Station sender = roce.open(EndpointType.RDM, SHM, 1);
        Station receiver = sender.sibling();
        Peer peer = Rxm.introduce(sender, receiver);

        sender.send(peer, 1, 128 << 10).succeeds();

        receiver.receive(null, 1, 128 << 10).delivers(1, 128 << 10);
        assertThat(Rxm.count(sender, "connections.dialed")).isZero();
    }

    /** The receiver's answer finds no socket, which moves the pair to the device. There the messages come in segments. */
    @Test
    void messagesThatWaitForTheirReceivesSurviveAHandOver(@TempDir Path temporary) throws Exception {
        Path names = temporary.resolve("names");
        int length = 100_000;
        Station sender = roce.open(EndpointType.RDM, SHM, 1, "FI_SHM_DIR", names, "FI_UNEXPECTED_LIMIT", 1 << 18);
        try (DirectoryStream<Path> sockets = Files.newDirectoryStream(names, "*.sock")) {
            Files.delete(sockets.iterator().next());
        }
        Station receiver = sender.sibling();
        Peer peer = Rxm.introduce(sender, receiver);
        List<Operation> sends = new ArrayList<>();
        for (int number = 0; number < 6; number++) {
            sends.add(sender.send(peer, number, length));
        }
        sends.get(3).succeeds();
        assertThat(sends.get(4).hasEnded()).isFalse();

        receiver.send(Rxm.introduce(receiver, sender), 3, 8).succeeds();

        receiver.runUntil("the segments", () -> Rxm.count(receiver, "received.segmented") == 2);
        for (int number = 0; number < sends.size(); number++) {
            receiver.receive(null, Station.ANY, length).delivers(number, length);
            sends.get(number).succeeds();
        }
    }

    /** These are the parts in which verbs gives shm something that tcp does not: keys, base addresses and a port's addresses. */
    @Test
    void conformanceOfRegionsAndWildcards() throws Exception {
        ChildSuite.run(
                children.running(Script.Runner.class)
                        .property(SHM, true)
                        .property("fabric.type", "rdm")
                        .property("fabric.brief", true),
                List.of("RmaIT", "ProtectionIT", "WildcardOnDevice#server*"));
    }

    private Station keyed(String key) {
        return roce.open(
                Roce.entry(EndpointType.RDM).toBuilder()
                        .authKey(AuthKey.of(key))
                        .build(),
                SHM,
                1);
    }

    private static void assertDenied(Station caller, Station listener) throws InterruptedException {
        Operation send = caller.send(Rxm.introduce(caller, listener), 1, 8);
        Rxm.finish(send, caller, listener);
        send.fails(ErrorCode.ACCESS_DENIED, "shared key");
        assertThat(listener.endpoint.statistics()).containsEntry("unexpected.messages", 0L);
    }
}
