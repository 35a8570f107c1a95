package org.fabric.itest.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.CompletionQueue;
import org.fabric.api.ConnectionRequest;
import org.fabric.api.Domain;
import org.fabric.api.EndpointOptions;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.EventQueue;
import org.fabric.api.Info;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.PassiveEndpoint;

/** Makes connections that share a completion queue, and reads their events. */
public final class Connector {
    public static final byte[] NO_DATA = {};

    private static final Duration PATIENCE = Scale.patience(Duration.ofSeconds(20));

    public final EventQueue events;

    private final Domain domain;
    private final Info info;
    private final CompletionQueue queue;
    private final EndpointOptions options;
    private final List<Event> unread = new ArrayList<>();

    public Connector(Domain domain, Info info, CompletionQueue queue, EndpointOptions options) {
        this.domain = domain;
        this.info = info;
        this.queue = queue;
        this.options = options;
        events = domain.openEventQueue();
    }

    public PassiveEndpoint listen() {
        return domain.listen(info, events);
    }

    public PassiveEndpoint listenAt(Address address) {
        return domain.listen(info.toBuilder().source(address).build(), events);
    }

    public MsgEndpoint connect(Address server, byte[] data) {
        return domain.connect(info, server, data, events, queue, options);
    }

    public MsgEndpoint accept(ConnectionRequest request, byte[] data) {
        return domain.accept(info, request, data, events, queue, options);
    }

    /** Publishes an address, and returns the connection of the one client that another thread sends there. */
    public MsgEndpoint serve(Consumer<String> publisher) {
        try (PassiveEndpoint listener = listen()) {
            publisher.accept(listener.address().toString());
            return established(accept(request(listener).request(), NO_DATA));
        }
    }

    /** Connects to a server that another thread runs. */
    public MsgEndpoint join(String server) {
        return established(connect(Address.parse(server), NO_DATA));
    }

    /** Connects to a server that this thread runs too, and returns this end and then the server's. */
    public List<MsgEndpoint> join(Connector server) {
        try (PassiveEndpoint listener = server.listen()) {
            MsgEndpoint near = connect(listener.address(), NO_DATA);
            MsgEndpoint far = server.accept(server.request(listener, this).request(), NO_DATA);
            return List.of(established(near, server), server.established(far, this));
        }
    }

    /** Waits for the next request. The domains of the other connectors advance meanwhile. */
    public Event request(PassiveEndpoint listener, Connector... others) {
        return take(
                "a request to " + listener,
                event -> event.kind() == Event.Kind.REQUESTED && event.request().listener() == listener,
                others);
    }

    /** Waits for an endpoint's next event, of whatever kind. */
    public Event next(MsgEndpoint endpoint, Connector... others) {
        return take(
                "an event of " + endpoint,
                event -> event.kind() != Event.Kind.REQUESTED && event.endpoint() == endpoint,
                others);
    }

    /** Checks the kind of an endpoint's next event, and its error or (with null) that it has none. */
    public Event expect(MsgEndpoint endpoint, Event.Kind kind, ErrorCode error, Connector... others) {
        Event event = next(endpoint, others);
        assertThat(event.kind()).as(event::toString).isEqualTo(kind);
        assertThat(event.error()).as(event::toString).isEqualTo(error);
        assertThat(event.errorMessage().isEmpty())
                .as("text comes with errors alone: %s", event)
                .isEqualTo(error == null);
        return event;
    }

    public MsgEndpoint established(MsgEndpoint endpoint, Connector... others) {
        expect(endpoint, Event.Kind.CONNECTED, null, others);
        return endpoint;
    }

    /** Fails if an event comes within this time, or has come and was not taken. */
    public void assertQuiet(Duration time) {
        read(time);
        assertThat(unread).as("events that nothing asked for").isEmpty();
    }

    /** With no other domain to advance, no timer helps out, so a lost wake-up fails the test. */
    private Event take(String what, Predicate<Event> wanted, Connector... others) {
        List<Connector> apart =
                Stream.of(others).filter(other -> other.domain != domain).toList();
        long start = System.nanoTime();
        while (unread.stream().noneMatch(wanted)) {
            apart.forEach(other -> other.read(Duration.ZERO));
            read(apart.isEmpty() ? PATIENCE : Duration.ofMillis(1));
            assertThat(System.nanoTime() - start)
                    .as(() -> "waited in vain for " + what + unread)
                    .isLessThan(PATIENCE.toNanos());
        }
        Event event = unread.stream().filter(wanted).findFirst().orElseThrow();
        unread.remove(event);
        return event;
    }

    private void read(Duration timeout) {
        try {
            events.await(timeout).ifPresent(unread::add);
        } catch (InterruptedException e) {
            throw new AssertionError("interrupted", e);
        }
    }
}
