package org.fabric.examples.plain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import org.fabric.api.Address;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Domain;
import org.fabric.api.EndpointType;
import org.fabric.api.Event;
import org.fabric.api.EventQueue;
import org.fabric.api.Fabric;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;

/** Makes one connection, with private data, and ends it. It is run as {@link Hello} is. */
public final class Connecting {
    private static final Duration PATIENCE = Duration.ofHours(1);

    private Connecting() {}

    public static void main(String[] args) throws InterruptedException {
        FabricRegistry registry = FabricRegistry.load();
        Info info =
                registry.select(Hints.builder().endpointType(EndpointType.MSG).build());
        try (Fabric fabric = registry.openFabric(info)) {
            Domain domain = fabric.openDomain(info);
            CompletionQueue queue = domain.openCompletionQueue(1024);
            EventQueue events = domain.openEventQueue();
            if (args.length == 0) {
                System.out.println(domain.listen(info, events).address());
                serve(info, domain, events, queue);
            } else {
                domain.connect(info, Address.parse(args[0]), new byte[0], events, queue);
                Event answer = events.await(PATIENCE).orElseThrow();
                answer.throwIfFailed();
                System.out.println(new String(answer.data(), UTF_8));
            }
        }
    }

    private static void serve(Info info, Domain domain, EventQueue events, CompletionQueue queue)
            throws InterruptedException {
        while (true) {
            Event event = events.await(PATIENCE).orElseThrow();
            switch (event.kind()) {
                case REQUESTED -> domain.accept(info, event.request(), "Welcome".getBytes(UTF_8), events, queue);
                case CONNECTED -> System.out.println("Connected");
                default -> {
                    System.out.println(event.errorMessage());
                    return;
                }
            }
        }
    }
}
