package org.fabric.examples.component;

import static java.nio.charset.StandardCharsets.UTF_8;

import org.fabric.api.AsyncEndpoint;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Message;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;

/**
 * Prints its address, and then each message that it gets. The reference to the provider makes it wait for that bundle,
 * and start again when the bundle is updated.
 */
@Component
public final class Greeter {
    private static final long TAG = 1;

    private final AsyncEndpoint endpoint;

    @Activate
    public Greeter(
            @Reference FabricRegistry registry,
            @Reference(target = "(org.fabric.provider=shm)") FabricProvider provider) {
        endpoint = registry.openAsyncEndpoint(
                Hints.builder().provider(provider.name()).build());
        System.out.println("Greeter is at " + endpoint.address());
        receive();
    }

    @Deactivate
    void deactivate() {
        endpoint.close();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The chain ends when the endpoint closes.
    private void receive() {
        // A stage that ran at once would call itself as deep as messages are waiting.
        endpoint.receive(TAG, 1024).whenCompleteAsync((message, failure) -> {
            if (failure == null) {
                print(message);
            }
            if (failure == null || (failure instanceof FabricException e && e.code() == ErrorCode.TRUNCATED)) {
                receive();
            }
        });
    }

    private static void print(Message message) {
        System.out.println("Greeter got " + new String(message.bytes(), UTF_8));
    }
}
