package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Base64;
import java.util.Map;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.Datatype;
import org.fabric.api.EndpointType;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;

/** The provider, as a process on an emulated host uses it. */
final class Efa {
    static final Hints HINTS =
            Hints.builder().provider("efa").endpointType(EndpointType.RDM).build();

    private Efa() {}

    static FabricRegistry registry() {
        return ClassPath.REGISTRY;
    }

    static Station open() {
        return open(registry(), HINTS);
    }

    static Station open(FabricRegistry registry, Hints hints) {
        Info info = registry.select(hints);
        return Station.open(registry.openFabric(info), info, Station.CAPACITY);
    }

    /** Opens a station on the first device that has room. */
    static Station openAnywhere() {
        return new Station(registry().openRdmEndpoint(HINTS, Station.CAPACITY));
    }

    /** Registers a buffer for peers to read and write, and returns what {@link #region} reads. */
    static String expose(Station station, Buffer buffer) {
        Set<Access> rights = Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE);
        return Base64.getEncoder()
                .encodeToString(station.domain.register(buffer, rights).remote().toBytes());
    }

    static RemoteRegion region(String text) {
        return RemoteRegion.fromBytes(Base64.getDecoder().decode(text));
    }

    /** Adds the first 8 bytes of a buffer to those of a region, and fetches the old value into the next 8. */
    static boolean fetchAdd(Station station, Peer peer, Buffer words, RemoteRegion region, Object context) {
        return station.endpoint.fetchAtomic(
                peer,
                AtomicOp.SUM,
                Datatype.UINT64,
                words.span(0, 8),
                words.span(8, 8),
                region,
                0,
                TransmitFlags.NONE,
                context);
    }

    /** Expects a station to have sent so many messages by each path. */
    static void assertSent(Station station, long throughShm, long throughDevice) {
        assertPaths(station, "sent", throughShm, throughDevice);
    }

    static void assertReceived(Station station, long throughShm, long throughDevice) {
        assertPaths(station, "received", throughShm, throughDevice);
    }

    /** Has two stations exchange a message and their handshakes, and returns the receiver as the sender's peer. */
    static Peer introduce(Station sender, Station receiver) throws InterruptedException {
        Peer peer = sender.peers.insert(receiver.endpoint.address());
        Operation send = sender.send(peer, 0, 8, TransmitFlags.DELIVERY_COMPLETE);
        receiver.receive(null, 0, 8).delivers(0, 8);
        send.succeeds();
        sender.runFor(Duration.ofMillis(50));
        return peer;
    }

    /** Waits for a completion that belongs to no operation, which must be a fault, and returns its message. */
    static String nextFault(Station station) throws InterruptedException {
        station.sleepUntil("a fault", () -> !station.strays.isEmpty());
        Operation fault = station.strays.remove();
        assertThat(fault.kind).isEqualTo(Completion.Kind.FAULT);
        return fault.message;
    }

    /** Adds up the statistics whose names start so. */
    static long count(Station station, String prefix) {
        return station.endpoint.statistics().entrySet().stream()
                .filter(statistic -> statistic.getKey().startsWith(prefix))
                .mapToLong(Map.Entry::getValue)
                .sum();
    }

    private static void assertPaths(Station station, String direction, long throughShm, long throughDevice) {
        assertThat(new long[] {count(station, "shm." + direction + "."), count(station, "efa." + direction + ".")})
                .as("messages %s through shm and through the device, in %s", direction, station.endpoint.statistics())
                .containsExactly(throughShm, throughDevice);
    }

    /** Not loaded inside a framework. */
    private static final class ClassPath {
        static final FabricRegistry REGISTRY = FabricRegistry.load();
    }
}
