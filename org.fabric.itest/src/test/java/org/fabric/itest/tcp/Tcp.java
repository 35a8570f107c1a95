package org.fabric.itest.tcp;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.EndpointType;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Messages;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Opens tcp endpoints and mock peers on loopback, and closes them when the test ends. */
final class Tcp implements AfterEachCallback {
    private final Deque<AutoCloseable> opened = new ArrayDeque<>();

    /** Opens an unconnected endpoint at a local address, with settings given as names and values in turn. */
    static Station openAt(String node, Object... settings) {
        Map<String, String> values = new HashMap<>();
        for (int i = 0; i < settings.length; i += 2) {
            values.put(settings[i].toString(), settings[i + 1].toString());
        }
        Info info = entryAt(node, EndpointType.RDM);
        return Station.open(Entries.openFabric(info, values), info, Station.CAPACITY);
    }

    static Info entryAt(String node, EndpointType type) {
        return Entries.REGISTRY.select(Hints.builder()
                .provider("tcp")
                .endpointType(type)
                .sourceNode(node)
                .build());
    }

    static long statistic(Station station, String name) {
        return station.endpoint.statistics().get(name);
    }

    static void awaitStatistic(Station station, String name, long value) throws InterruptedException {
        station.runUntil(name + " to be " + value, () -> statistic(station, name) == value);
    }

    static int port(Address address) {
        return ByteBuffer.wrap(address.bytes()).getChar(2);
    }

    static Peer peerOf(Station station, Station other) {
        return station.peers.insert(other.endpoint.address());
    }

    /** Advances stations in different domains until some operations have ended. */
    static void finish(List<Station> stations, Operation... operations) throws InterruptedException {
        stations.get(0).runUntil("the operations", () -> {
            stations.forEach(Station::poll);
            return Stream.of(operations).allMatch(Operation::hasEnded);
        });
    }

    /** Returns the bytes of one of the {@link Messages}. */
    static byte[] message(Station station, long number, int length) {
        byte[] bytes = new byte[length];
        station.text.get(Messages.offset(number), bytes);
        return bytes;
    }

    Station open(Object... settings) {
        return keep(openAt("127.0.0.1", settings));
    }

    /** Opens an endpoint at a port that it names. */
    Station openPublic() {
        Station scout = open();
        Address address = scout.endpoint.address().withoutSecret();
        scout.close();
        return reopen(address);
    }

    Station reopen(Address address) {
        Info info = Entries.REGISTRY.select(Hints.builder()
                .provider("tcp")
                .endpointType(EndpointType.RDM)
                .source(address)
                .build());
        return keep(Station.open(Entries.openFabric(info, Map.of()), info, Station.CAPACITY));
    }

    /** Connects a mock to a station, and says nothing yet. */
    Mock call(Station station) throws IOException {
        return keep(new Mock(station, SocketChannel.open(Mock.loopback(port(station.endpoint.address())))));
    }

    /** Connects a mock that greets as libfabric does, or as one of ours. */
    Mock join(Station station, boolean extended) throws IOException, InterruptedException {
        return call(station).introduce(extended);
    }

    <T extends AutoCloseable> T keep(T object) {
        opened.push(object);
        return object;
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        while (!opened.isEmpty()) {
            opened.pop().close();
        }
    }
}
