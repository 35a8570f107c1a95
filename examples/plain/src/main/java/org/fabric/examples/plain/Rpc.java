package org.fabric.examples.plain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import org.fabric.api.Address;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Peer;

/** Run it with {@code 0.0.0.0:4000} as a server, and with {@code localhost:4000 world} as a client. */
public final class Rpc {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    public static void main(String[] args) throws InterruptedException {
        Hints hints = args.length == 1 ? Hints.listenAt(args[0]) : Hints.overIp();
        try (AsyncEndpoint endpoint = FabricRegistry.load().openAsyncEndpoint(hints)) {
            if (args.length == 1) {
                endpoint.serve(request -> ("Hello, " + new String(request.bytes(), UTF_8)).getBytes(UTF_8))
                        .join();
            } else {
                Peer server = endpoint.peers().insert(Address.parse(args[0]));
                var reply = endpoint.call(server, args[1].getBytes(UTF_8), TIMEOUT);
                System.out.println(new String(reply.join(), UTF_8));
            }
        }
    }
}
