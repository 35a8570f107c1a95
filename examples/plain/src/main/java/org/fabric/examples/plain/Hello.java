package org.fabric.examples.plain;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.fabric.api.Address;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Message;
import org.fabric.api.Peer;

/** Run it once without arguments, and once more with the address that it prints. */
public final class Hello {
    private static final long TAG = 1;

    private Hello() {}

    public static void main(String[] args) {
        try (AsyncEndpoint endpoint = FabricRegistry.load().openAsyncEndpoint()) {
            if (args.length == 0) {
                System.out.println(endpoint.address());
                Message message = endpoint.receive(TAG, 1024).join();
                System.out.println(new String(message.bytes(), UTF_8));
            } else {
                Peer peer = endpoint.peers().insert(Address.parse(args[0]));
                endpoint.send(peer, TAG, "Hello".getBytes(UTF_8)).join();
            }
        }
    }
}
