package org.fabric.itest.hosts;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.support.Entries.REGISTRY;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.AuthKey;
import org.fabric.api.ErrorCode;
import org.fabric.api.Hints;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.fabric.itest.faults.Script;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Rig;
import org.fabric.itest.support.Suite;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A client that inserts one server under several addresses has that many peers, each of which works by itself. */
class SeveralAddressesIT {
    private static final Duration PATIENCE = Duration.ofSeconds(10);
    private static final int MAX_LOCAL_PEERS = 4096;

    /** The first is the address that the server gives out. */
    private static final List<String> HOSTS = List.of("127.0.0.1", "127.0.0.2", "127.0.0.3");

    @RegisterExtension
    final Children children = new Children();

    @ParameterizedTest(name = "shm {0}")
    @ValueSource(booleans = {false, true})
    void eachAddressIsAPeerOfItsOwn(boolean shm) throws Exception {
        Script script = () -> {
            Host.ip("link set lo up");
            for (AuthKey key : new AuthKey[] {null, AuthKey.of("the key of both ends")}) {
                callAllAtOnce(key, shm);
            }
            evictOne();
            callAfterTheServerHasCalled();
            insertAClientWhoseFirstConnectionHasGone();
            callItself();
        };
        Host.run(Host.builder(children).property(Suite.TCP_SHM, shm), script);
    }

    /** Addresses are much cheaper than endpoints, so they are how this test gets thousands of peers. */
    @Test
    void peersBeyondTheLimitOfTheLocalPathUseTheWire() throws Exception {
        var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        Rig.require(system.getMaxFileDescriptorCount() > 3 * MAX_LOCAL_PEERS, "12,288 descriptors");
        Script script = () -> {
            Host.ip("link set lo up");
            try (AsyncEndpoint server = server(null);
                    AsyncEndpoint late = client(null)) {
                try (AsyncEndpoint client = client(null)) {
                    IntStream.rangeClosed(0, MAX_LOCAL_PEERS)
                            .mapToObj(i -> insert(client, "127.1." + i / 256 + "." + i % 256))
                            .forEach(peer -> client.send(peer, 3, new byte[0]).join());
                    exchange(late, insert(late, HOSTS.get(0)), server);

                    assertThat(total("tcp.peers.shm")).isEqualTo(2 * MAX_LOCAL_PEERS);
                    assertThat(total("tcp.connections")).isEqualTo(4);
                }
                awaitNone("tcp.peers.shm");
                try (AsyncEndpoint next = client(null)) {
                    exchange(next, insert(next, HOSTS.get(0)), server);
                    assertThat(total("tcp.peers.shm")).isEqualTo(2);
                }
            }
        };
        Host.run(Host.builder(children).property(Suite.TCP_SHM, true), script);
    }

    private static void callAllAtOnce(AuthKey key, boolean shm) throws Exception {
        try (AsyncEndpoint server = server(key)) {
            try (AsyncEndpoint client = client(key)) {
                List<Peer> peers =
                        HOSTS.stream().map(host -> insert(client, host)).toList();
                List<CompletableFuture<byte[]>> replies = new ArrayList<>();
                for (int i = 0; i < 30; i++) {
                    replies.add(client.call(peers.get(i % peers.size()), new byte[i * 10_000], PATIENCE));
                }
                for (int i = 0; i < replies.size(); i++) {
                    assertThat(replies.get(i).join()).hasSize(i * 10_000);
                }
                for (Peer peer : peers) {
                    exchange(client, peer, server);
                }
                assertThat(total("tcp.peers.shm")).isEqualTo(shm ? 6 : 0);
                assertThat(total("tcp.connections")).isEqualTo(shm ? 0 : 6);
            }
            awaitNone("tcp.peers.shm");
            awaitNone("tcp.connections");
        }
    }

    private static void evictOne() throws Exception {
        for (int victim = 0; victim < 2; victim++) {
            try (AsyncEndpoint server = server(null);
                    AsyncEndpoint client = client(null)) {
                List<Peer> peers = List.of(insert(client, HOSTS.get(0)), insert(client, HOSTS.get(1)));
                List<Peer> callers =
                        List.of(exchange(client, peers.get(0), server), exchange(client, peers.get(1), server));

                server.peers().evict(callers.get(victim));

                assertThat(peers.get(victim).failure().get(10, SECONDS).code()).isEqualTo(ErrorCode.PEER_GONE);
                assertThat(exchange(client, peers.get(1 - victim), server)).isSameAs(callers.get(1 - victim));
                exchange(client, insert(client, HOSTS.get(victim)), server);
            }
        }
    }

    private static void callAfterTheServerHasCalled() throws Exception {
        try (AsyncEndpoint server = server(null);
                AsyncEndpoint client = client(null)) {
            Peer inserted = server.peers().insert(client.address());
            exchange(server, inserted, client);

            assertThat(exchange(client, insert(client, HOSTS.get(1)), server)).isNotSameAs(inserted);
            assertThat(exchange(client, insert(client, HOSTS.get(0)), server)).isSameAs(inserted);
        }
    }

    /** The connection that is left runs between the very addresses that the server would dial a new one with. */
    private static void insertAClientWhoseFirstConnectionHasGone() throws Exception {
        try (AsyncEndpoint server = server(null);
                AsyncEndpoint client = client(null)) {
            Peer first = insert(client, HOSTS.get(1));
            Peer gone = exchange(client, first, server);
            Peer second = insert(client, HOSTS.get(0));
            Peer left = exchange(client, second, server);
            client.peers().evict(first);
            gone.failure().get(10, SECONDS);

            assertThat(server.peers().insert(client.address())).isSameAs(left);
            assertThat(exchange(server, left, client)).isSameAs(second);
        }
    }

    private static void callItself() throws Exception {
        for (List<String> hosts : List.of(HOSTS, List.of(HOSTS.get(2), HOSTS.get(1), HOSTS.get(0)))) {
            try (AsyncEndpoint server = server(null)) {
                for (String host : hosts) {
                    assertThat(server.call(insert(server, host), new byte[3], PATIENCE)
                                    .join())
                            .hasSize(3);
                }
            }
        }
    }

    /** Passes a message and its answer, which must come from the peer that was asked. Returns the asker's peer. */
    private static Peer exchange(AsyncEndpoint asker, Peer asked, AsyncEndpoint answerer) throws Exception {
        CompletableFuture<Void> question = asker.send(asked, 1, new byte[1]);
        Peer sender = answerer.receive(1).get(10, SECONDS).sender();
        answerer.send(sender, 2, new byte[1]).get(10, SECONDS);
        question.get(10, SECONDS);
        Message answer = asker.receive(2).get(10, SECONDS);
        assertThat(answer.sender()).isSameAs(asked);
        return sender;
    }

    private static void awaitNone(String statistic) throws InterruptedException {
        while (total(statistic) > 0) {
            Thread.sleep(5);
        }
    }

    private static long total(String statistic) {
        return REGISTRY.endpoints().stream()
                .flatMap(endpoint -> Stream.ofNullable(endpoint.statistics().get(statistic)))
                .reduce(0L, Long::sum);
    }

    private static Peer insert(AsyncEndpoint client, String host) {
        return client.peers().insert(Address.parse(host + ":4000"));
    }

    private static AsyncEndpoint server(AuthKey key) {
        AsyncEndpoint server = open(Hints.builder().sourceNode("0.0.0.0").sourceService("4000"), key);
        server.serve(request -> request.bytes());
        return server;
    }

    private static AsyncEndpoint client(AuthKey key) {
        return open(Hints.builder().sourceNode(HOSTS.get(0)), key);
    }

    private static AsyncEndpoint open(Hints.Builder hints, AuthKey key) {
        Hints open = hints.provider("tcp").build();
        return REGISTRY.openAsyncEndpoint(key == null ? open : open.withAuthKey(key));
    }
}
