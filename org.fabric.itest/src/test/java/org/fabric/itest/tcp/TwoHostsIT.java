package org.fabric.itest.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.NetworkInterface;
import java.time.Duration;
import java.util.List;
import org.fabric.api.Buffer;
import org.fabric.api.EndpointType;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.itest.faults.Conversation;
import org.fabric.itest.faults.Line;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Script;
import org.fabric.itest.faults.Station;
import org.fabric.itest.faults.Task;
import org.fabric.itest.interop.Command;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Two hosts: network namespaces joined by a veth pair. The near host is a child of the test, and starts the far one. It
 * has root's rights only in a user namespace of its own.
 */
@Timeout(120)
class TwoHostsIT {
    private static final Duration DEADLINE = Duration.ofSeconds(2);

    /** For a loaded machine to run the process that notices. */
    private static final Duration SLACK = Duration.ofSeconds(2);

    private static final List<String> NEAR = List.of("198.51.100.1/24", "2001:db8::1/64", "fe80::1/64");
    private static final List<String> FAR = List.of("198.51.100.2/24", "2001:db8::2/64", "fe80::2/64");

    @RegisterExtension
    final Children children = new Children();

    @Test
    void trafficFlowsACutLinkFailsItInTimeAndThePeerCanBeReachedAgain() throws Exception {
        Command.isolated();
        Script near = TwoHostsIT::near;
        ChildJvm child = near.start(host(children.running(Script.Runner.class), "--map-root-user"));
        assertThat(child.receive(Duration.ofSeconds(110))).isEqualTo("done");
    }

    private static ChildJvm.Builder host(ChildJvm.Builder builder, String... options) {
        return builder.options("-XX:TieredStopAtLevel=1")
                .environment("FI_TCP_IFACE", "")
                .prefix("unshare", "--net")
                .prefix(options);
    }

    private static void near() throws Exception {
        Script script = TwoHostsIT::far;
        ChildJvm far = script.start(host(ChildJvm.running(Script.Runner.class)));
        ip("link add name near type veth peer name far netns " + far.pid());
        configure("near", NEAR);
        assertThat(far.ask("plugged in")).isEqualTo("up");
        awaitCarrier("near");
        checkEntries();
        for (String address : NEAR) {
            try (Station station = Tcp.openAt(node(address))) {
                Conversation conversation = new Conversation(station, Line.to(far));
                conversation.advance(100);
                conversation.finish();
            }
        }
        cutAndMend(Line.to(far));
        Parent.send("done");
    }

    private static void far() throws Exception {
        Parent.receive();
        configure("far", FAR);
        awaitCarrier("far");
        Parent.send("up");
        for (String address : FAR) {
            try (Station station = Tcp.openAt(node(address))) {
                new Conversation(station, Line.PARENT).follow();
            }
        }
        // Its own deadline is far off, so it still has the old connections when the new ones come.
        Station station = Tcp.openAt(node(FAR.get(0)), "FI_TCP_PEER_TIMEOUT_MS", 600_000);
        Line.PARENT.send(station.endpoint.address());
        for (String order = station.hear(Line.PARENT); ; order = station.hear(Line.PARENT)) {
            if (order.startsWith("link")) {
                ip(order);
            } else {
                station.receive(null, 1, 8).delivers(1, 8);
                station.send(station.insert(order), 2, 8).succeeds();
            }
            Parent.send("obeyed");
        }
    }

    private static void checkEntries() throws IOException {
        Hints hints =
                Hints.builder().provider("tcp").endpointType(EndpointType.RDM).build();
        assertThat(Entries.REGISTRY.find(hints))
                .extracting(info -> info.domainName() + " " + info.fabricName())
                .containsExactly(
                        "near 198.51.100.0/24",
                        "near 2001:db8::/64",
                        "near fe80::/64",
                        "lo 127.0.0.1/32",
                        "lo ::1/128");
        System.setProperty("FI_TCP_IFACE", "lo");
        assertThat(Entries.REGISTRY.find(hints)).extracting(Info::domainName).containsExactly("lo", "lo");
        System.clearProperty("FI_TCP_IFACE");
    }

    /**
     * When the link goes, one endpoint has nothing in flight, one is in mid-transfer, one sends, and one only injects.
     */
    private static void cutAndMend(Line far) throws Exception {
        Station idle = Tcp.openAt(node(NEAR.get(0)), "FI_TCP_PEER_TIMEOUT_MS", DEADLINE.toMillis());
        List<Station> stations = List.of(idle, idle.sibling(), idle.sibling());
        String address = idle.hear(far);
        dialBehindALostLookUp(idle, address, far);
        for (Station station : stations) {
            exchange(station, address, far);
        }
        Station injector = Tcp.openAt(node(NEAR.get(0)), "FI_TCP_PEER_TIMEOUT_MS", DEADLINE.toMillis());
        exchange(injector, address, far);
        Peer injected = injector.insert(address);
        List<Peer> peers =
                stations.stream().map(station -> station.insert(address)).toList();
        Operation receive = idle.receive(peers.get(0), 1, 8);
        Station writer = stations.get(2);
        Buffer source = writer.domain.buffers().allocate(1 << 30);
        RemoteRegion nowhere = new RemoteRegion(0, 1, source.size());
        Operation write = writer.start(
                context -> writer.endpoint.write(peers.get(2), source, 0, source.size(), nowhere, 0, context));

        order(idle, far, "link set far down");
        long cut = System.nanoTime();
        Operation send = stations.get(1).send(peers.get(1), 1, 8);
        assertThat(injector.endpoint.inject(injected, injector.text, 0, 8)).isTrue();
        Task<Void> sleeper =
                Task.run("sleeper", () -> injector.sleepUntil("a fault", () -> !injector.strays.isEmpty()));
        for (Operation operation : List.of(send, write, receive)) {
            operation.findsThePeerGone();
        }
        sleeper.join();
        injector.strays.remove().findsThePeerGone();
        assertThat(Duration.ofNanos(System.nanoTime() - cut)).isLessThan(DEADLINE.plus(SLACK));

        order(idle, far, "link set far up");
        awaitCarrier("near");
        for (int i = 0; i < stations.size(); i++) {
            stations.get(i).send(peers.get(i), 1, 8).findsThePeerGone();
            exchange(stations.get(i), address, far);
        }
    }

    /** The kernel's one ARP request goes unanswered, and it gives up only after the far host is back. That host must be quiet, or its own requests would stand in for the answer. */
    private static void dialBehindALostLookUp(Station station, String address, Line far) throws Exception {
        order(station, far, "link set far arp off");
        ip("ntable change name arp_cache dev near mcast_probes 1 retrans 1500");
        ip("neighbour flush dev near");
        Peer peer = station.insert(address);
        Operation early = station.send(peer, 1, 8);
        order(station, far, "link set far arp on");
        early.succeeds();
        order(station, far, station.endpoint.address().toString());
        station.receive(peer, 2, 8).delivers(2, 8);
        ip("ntable change name arp_cache dev near mcast_probes 3 retrans 1000");
    }

    private static void exchange(Station station, String address, Line far) throws InterruptedException {
        Peer peer = station.insert(address);
        station.send(peer, 1, 8).succeeds();
        order(station, far, station.endpoint.address().toString());
        station.receive(peer, 2, 8).delivers(2, 8);
    }

    private static void order(Station station, Line far, String order) throws InterruptedException {
        far.send(order);
        assertThat(station.hear(far)).isEqualTo("obeyed");
    }

    private static void configure(String device, List<String> addresses) throws IOException, InterruptedException {
        ip("link set lo up");
        ip("link set " + device + " addrgenmode none");
        for (String address : addresses) {
            ip("address add " + address + " dev " + device + (address.contains(":") ? " nodad" : ""));
        }
        ip("link set " + device + " up");
    }

    private static void awaitCarrier(String device) throws IOException, InterruptedException {
        while (!NetworkInterface.getByName(device).isUp()) {
            Thread.sleep(10);
        }
    }

    private static String node(String address) {
        return address.substring(0, address.indexOf('/'));
    }

    private static void ip(String arguments) throws IOException, InterruptedException {
        assertThat(Command.of("sh", "-c", "PATH=$PATH:/usr/sbin:/sbin ip " + arguments)
                        .succeeds())
                .as("ip %s", arguments)
                .isTrue();
    }
}
