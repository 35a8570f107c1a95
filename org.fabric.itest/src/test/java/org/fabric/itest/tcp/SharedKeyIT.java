package org.fabric.itest.tcp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.AuthKey;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Station;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A server with a shared key, as its callers and libfabric meet it. */
class SharedKeyIT {
    private static final String KEY = "5c1f0e7a9b3d42688e1d7c0b5a3f9e21";

    @RegisterExtension
    final Tcp tcp = new Tcp();

    @RegisterExtension
    final Children children = new Children();

    /** The server has its key from a file, and the callers theirs from the environment or from code. */
    @ParameterizedTest(name = "shm {0}")
    @ValueSource(booleans = {false, true})
    void serverAnswersOnlyCallersWithItsKey(boolean shm, @TempDir Path directory) throws Exception {
        Station scout = tcp.open();
        String port = String.valueOf(Tcp.port(scout.endpoint.address()));
        scout.close();
        ChildJvm server = children.running(Server.class)
                .environment("FI_AUTH_KEY_FILE", Files.writeString(directory.resolve("key"), KEY + "\r\n"))
                .property("FI_TCP_ENABLE_SHM_TRANSFER", shm)
                .arguments(port)
                .start();
        String address = server.receive();
        ChildJvm keyless = children.running(Client.class)
                .property("FI_TCP_ENABLE_SHM_TRANSFER", shm)
                .arguments(address)
                .start();
        ChildJvm keyed = children.running(Client.class)
                .environment("FI_AUTH_KEY", KEY + "\n")
                .property("FI_TCP_ENABLE_SHM_TRANSFER", shm)
                .arguments(address)
                .start();

        assertThat(keyless.ask("as set")).startsWith("ACCESS_DENIED").contains("requires a shared key", "FI_AUTH_KEY");
        assertThat(keyed.ask("not " + KEY))
                .startsWith("ACCESS_DENIED")
                .contains("has another shared key")
                .doesNotContain(KEY);
        assertThat(keyed.ask("as set")).isEqualTo("sent");

        server.expect("as set");
        assertThat(server.receive())
                .contains("tcp.requests.denied=2", "tcp.peers.shm=" + (shm ? 1 : 0))
                .doesNotContain(KEY);
        assertThat(server.output() + keyed.output()).doesNotContain(KEY);
    }

    /** Only the caller shows a proof there, but a listener without the key can neither check it nor answer. */
    @Test
    void keylessEndpointUnderAKeyedOnesLocalNameGetsNothing(@TempDir Path temporary) throws Exception {
        Path names = temporary.resolve("names");
        Map<String, String> settings = Map.of("FI_TCP_ENABLE_SHM_TRANSFER", "true", "FI_SHM_DIR", names.toString());
        Station keyed = openKeyed(settings);
        Address address = keyed.endpoint.address();
        List<Path> signed = filesIn(names);
        keyed.close();
        Info info = keyed.info.toBuilder().source(address).authKey(null).build();
        Station keyless = tcp.keep(Station.open(Entries.openFabric(info, settings), info, Station.CAPACITY));
        List<Path> unsigned = filesIn(names);
        assertThat(unsigned).hasSize(2).doesNotContainAnyElementsOf(signed);
        Station client = openKeyed(settings);
        for (int i = 0; i < signed.size(); i++) {
            Files.createLink(signed.get(i), unsigned.get(i));
        }

        Operation send = client.send(client.peers.insert(address), 1, 8);
        Tcp.finish(List.of(client, keyless), send);

        send.fails(ErrorCode.ACCESS_DENIED, "has no shared key");
        assertThat(Tcp.statistic(client, "shm.handovers")).isOne();
        assertThat(Tcp.statistic(keyless, "unexpected.messages")).isZero();
    }

    @Test
    void libfabricCallerIsNeitherAcceptedNorRead() throws Exception {
        Station server = openKeyed(Map.of("FI_CONNECT_TIMEOUT_MS", "100"));
        Mock caller = tcp.call(server);
        caller.peer();

        caller.write(Wire.handshake(Wire.REQUEST, false, 0, Wire.connectData(1, caller.port, 9)));

        assertThat(caller.readHandshake())
                .as("libfabric's own rejection")
                .hasSize(Wire.HANDSHAKE + 8)
                .startsWith(3, Wire.REJECTION);
        assertThat(server.endpoint.statistics())
                .containsEntry("tcp.requests.denied", 1L)
                .containsEntry("tcp.connections", 0L);
    }

    @Test
    void libfabricListenerGetsNoMessageAndItsOwnIsNotTaken() throws Exception {
        Station client = openKeyed(Map.of());
        Door door = tcp.keep(new Door(client, "127.0.0.1"));
        Operation send = client.send(door.peer, 1, 8);
        Mock listener = tcp.keep(door.open(() -> false));
        assertThat(new String(listener.readHandshake(), ISO_8859_1)).doesNotContain(KEY.substring(0, 8));

        listener.write(door.acceptance(), Wire.tagged(1, Tcp.message(client, 1, 8)));

        send.fails(ErrorCode.ACCESS_DENIED, "has not proved the shared key");
        listener.awaitHangUp();
        assertThat(client.endpoint.statistics())
                .containsEntry("unexpected.messages", 0L)
                .containsEntry("tcp.send.calls", 0L);
    }

    private Station openKeyed(Map<String, String> settings) {
        Info info = Tcp.entryAt("127.0.0.1", EndpointType.RDM).toBuilder()
                .authKey(AuthKey.of(KEY))
                .build();
        return tcp.keep(Station.open(Entries.openFabric(info, settings), info, Station.CAPACITY));
    }

    private static List<Path> filesIn(Path directory) throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.sorted().toList();
        }
    }

    private static Hints.Builder onLoopback() {
        return Hints.builder().provider("tcp").sourceNode("127.0.0.1");
    }

    /** Reports its address, the first message that it gets, and then what the registry shows of it. */
    static final class Server {
        public static void main(String[] args) throws Exception {
            FabricRegistry registry = FabricRegistry.load();
            try (AsyncEndpoint endpoint = registry.openAsyncEndpoint(
                    onLoopback().sourceService(args[0]).build())) {
                Parent.send(endpoint.address().toString());
                Parent.send(new String(endpoint.receive(1, 100).get().bytes(), UTF_8));
                Parent.send(registry.endpoints().toString());
                Parent.receive();
            }
        }
    }

    /** Sends each line to the server, and reports the outcome. A line other than "as set" is also its key. */
    static final class Client {
        public static void main(String[] args) throws Exception {
            while (true) {
                String line = Parent.receive();
                Hints hints =
                        (line.equals("as set") ? onLoopback() : onLoopback().authKey(AuthKey.of(line))).build();
                AsyncEndpoint endpoint = FabricRegistry.load().openAsyncEndpoint(hints);
                try {
                    endpoint.send(endpoint.peers().insert(Address.parse(args[0])), 1, line.getBytes(UTF_8))
                            .get();
                    Parent.send("sent");
                } catch (ExecutionException e) {
                    Parent.send(((FabricException) e.getCause()).code().name() + " " + e.getMessage());
                }
            }
        }
    }
}
