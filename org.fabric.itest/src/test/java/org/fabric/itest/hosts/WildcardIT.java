package org.fabric.itest.hosts;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.fabric.itest.hosts.Host.ip;
import static org.fabric.itest.hosts.Host.plug;
import static org.fabric.itest.support.Entries.REGISTRY;

import java.net.ConnectException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.fabric.api.Address;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Domain;
import org.fabric.api.EndpointType;
import org.fabric.api.Event;
import org.fabric.api.EventQueue;
import org.fabric.api.Fabric;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.Peer;
import org.fabric.itest.interop.Command;
import org.fabric.itest.support.Children;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Sources that stand for a whole host: the wildcard addresses, and the host's own name. */
class WildcardIT {
    private static final Address PUBLISHED = Address.parse("fi_sockaddr_in://192.0.2.1:4000");
    private static final List<String> EVERY_ADDRESS =
            List.of("192.0.2.1", "172.17.0.1", "127.0.0.1", "127.0.1.1", "2001:db8::1", "::1");
    private static final Duration PATIENCE = Duration.ofSeconds(20);

    @RegisterExtension
    final Children children = new Children();

    @Test
    void unconnectedServerAnswersAtEveryAddress() throws Exception {
        Host.run(Host.builder(children), () -> {
            furnish();
            assertAnswersEverywhere("0.0.0.0", PUBLISHED);
            assertAnswersEverywhere("::", Address.parse("fi_sockaddr_in6://[2001:db8::1]:4000"));
        });
    }

    @Test
    void listenerAcceptsAtEveryAddress() throws Exception {
        Host.run(Host.builder(children), () -> {
            furnish();
            shell("echo 1 > /proc/sys/net/ipv6/bindv6only");
            for (String wildcard : List.of("0.0.0.0", "::")) {
                Info info = REGISTRY.select(
                        server(wildcard).endpointType(EndpointType.MSG).build());
                try (Fabric fabric = REGISTRY.openFabric(info)) {
                    Domain domain = fabric.openDomain(info);
                    EventQueue events = domain.openEventQueue();
                    domain.listen(info, events);
                    for (String host : EVERY_ADDRESS) {
                        assertAccepts(domain, events, host);
                    }
                }
            }
        });
    }

    @Test
    void addressOrInterfaceThatIsNamedIsTheOnlyOne() throws Exception {
        Host.run(Host.builder(children), () -> {
            furnish();
            assertListensOnlyOnEth0("192.0.2.1");
            assertListensOnlyOnEth0("eth0");
            System.setProperty("FI_TCP_IFACE", "eth0");
            assertListensOnlyOnEth0("0.0.0.0");
        });
    }

    @Test
    void ownNameOfADebianHostStandsForTheHost(@TempDir Path temporary) throws Exception {
        Path hosts = Files.writeString(
                temporary.resolve("hosts"), "127.0.0.1 localhost\n127.0.1.1 node1.example.org node1\n");
        Host.run(Host.builder(children).property("jdk.net.hosts.file", hosts), () -> {
            furnish();
            shell("hostname node1");
            assertAnswersEverywhere("node1", PUBLISHED);
            assertThat(REGISTRY.select(client("node1.example.org").build()).destination())
                    .contains(PUBLISHED);
            assertThat(REGISTRY.select(server("localhost").build()).source())
                    .contains(Address.parse("fi_sockaddr_in://127.0.0.1:4000"));
            shell("hostname unlisted");
            assertAnswersEverywhere("unlisted", PUBLISHED);
        });
    }

    private static void assertAnswersEverywhere(String node, Address published) throws Exception {
        try (AsyncEndpoint server = REGISTRY.openAsyncEndpoint(server(node).build())) {
            assertThat(server.address()).isEqualTo(published);
            for (String host : EVERY_ADDRESS) {
                try (AsyncEndpoint client =
                        REGISTRY.openAsyncEndpoint(client(host).build())) {
                    Peer toServer =
                            client.peers().insert(client.info().destination().orElseThrow());
                    client.send(toServer, 1, client.address().toString().getBytes(UTF_8));
                    byte[] request = server.receive(1, 200).get(20, SECONDS).bytes();
                    server.send(server.peers().insert(Address.parse(new String(request, UTF_8))), 2, new byte[1])
                            .get(20, SECONDS);
                    assertThat(client.receive(2, 1).get(20, SECONDS).source())
                            .as("the sender of the reply from %s", host)
                            .isEqualTo(toServer);
                }
            }
        }
    }

    private static void assertAccepts(Domain server, EventQueue requests, String host) throws Exception {
        Info info = REGISTRY.select(client(host).endpointType(EndpointType.MSG).build());
        Address target = info.destination().orElseThrow();
        try (Fabric fabric = REGISTRY.openFabric(info)) {
            Domain domain = fabric.openDomain(info);
            EventQueue events = domain.openEventQueue();
            MsgEndpoint client = domain.connect(info, target, new byte[0], events, domain.openCompletionQueue(4));
            Event request = requests.await(PATIENCE).orElseThrow();
            assertThat(request.request().from()).isEqualTo(client.address());
            try (EventQueue accepted = server.openEventQueue();
                    CompletionQueue queue = server.openCompletionQueue(4)) {
                assertThat(server.accept(server.info(), request.request(), new byte[0], accepted, queue)
                                .address())
                        .isEqualTo(target);
                assertThat(events.await(PATIENCE).orElseThrow().kind()).isEqualTo(Event.Kind.CONNECTED);
            }
        }
    }

    private static void assertListensOnlyOnEth0(String node) throws Exception {
        try (AsyncEndpoint server = REGISTRY.openAsyncEndpoint(server(node).build())) {
            assertThat(server.address()).isEqualTo(PUBLISHED);
            new Socket("192.0.2.1", 4000).close();
            assertThatThrownBy(() -> new Socket("172.17.0.1", 4000).close()).isInstanceOf(ConnectException.class);
        }
    }

    private static void furnish() throws Exception {
        plug("docker0", "172.17.0.1/16");
        plug("eth0", "192.0.2.1/24", "2001:db8::1/64");
        ip("link set lo up", "route add default via 192.0.2.254");
    }

    private static void shell(String script) throws Exception {
        assertThat(Command.of("sh", "-c", script).succeeds()).as(script).isTrue();
    }

    private static Hints.Builder server(String node) {
        return Hints.builder().provider("tcp").sourceNode(node).sourceService("4000");
    }

    private static Hints.Builder client(String node) {
        return Hints.builder().provider("tcp").destinationNode(node).destinationService("4000");
    }
}
