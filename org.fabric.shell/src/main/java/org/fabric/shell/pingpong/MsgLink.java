package org.fabric.shell.pingpong;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Optional;
import org.fabric.api.Address;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.CompletionQueue;
import org.fabric.api.ConnectionRequest;
import org.fabric.api.Domain;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.EventQueue;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Info;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.PassiveEndpoint;
import org.fabric.api.TransmitFlags;
import org.fabric.shell.pair.ControlChannel;
import org.jspecify.annotations.Nullable;

/** A connection. The server sends the name of its listener, and the client sends none. */
final class MsgLink implements Link {
    /** The C tool has no room for private data. */
    private static final byte[] NO_DATA = {};

    private static final int QUEUE_CAPACITY = 1024;
    private static final Duration NAP = Duration.ofMillis(250);

    private final Fabric fabric;
    private final Domain domain;
    private final CompletionQueue queue;
    private final EventQueue events;
    private @Nullable MsgEndpoint endpoint;

    private MsgLink(Fabric fabric, Info info) {
        this.fabric = fabric;
        domain = fabric.openDomain(info);
        queue = domain.openCompletionQueue(QUEUE_CAPACITY);
        events = domain.openEventQueue();
    }

    static MsgLink open(FabricRegistry registry, Info info, boolean tagged) {
        if (tagged) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, "a connected endpoint has no tags; use -e rdm");
        }
        Fabric fabric = registry.openFabric(info);
        try {
            return new MsgLink(fabric, info);
        } catch (RuntimeException e) {
            fabric.close();
            throw e;
        }
    }

    @Override
    public void meetClient(ControlChannel control) throws InterruptedException {
        try (PassiveEndpoint listener = domain.listen(info(), events)) {
            control.sendName(listener.address());
            ConnectionRequest request =
                    await(Event.Kind.REQUESTED, control, "a connection request").request();
            endpoint = domain.accept(info(), request, NO_DATA, events, queue);
        }
        await(Event.Kind.CONNECTED, control, "its last word on the connection");
    }

    @Override
    public void meetServer(ControlChannel control, Address server) throws InterruptedException {
        endpoint = domain.connect(info(), server, NO_DATA, events, queue);
        await(Event.Kind.CONNECTED, control, "an answer to the connection request");
    }

    private Event await(Event.Kind kind, ControlChannel control, String what) throws InterruptedException {
        long start = System.nanoTime();
        while (true) {
            Optional<Event> event = events.await(NAP);
            event.ifPresent(Event::throwIfFailed);
            if (event.isPresent() && event.get().kind() == kind) {
                return event.get();
            }
            if (control.state() == ControlChannel.State.CLOSED) {
                throw ControlChannel.gone("it closed the control connection before it sent " + what);
            }
            control.checkPatience(start, what);
        }
    }

    @Override
    public Info info() {
        return domain.info();
    }

    @Override
    public Buffers buffers() {
        return domain.buffers();
    }

    @Override
    public CompletionQueue queue() {
        return queue;
    }

    @Override
    public boolean send(Buffer buffer, int length, TransmitFlags flags) {
        return requireNonNull(endpoint).send(buffer, 0, length, flags, 0, null);
    }

    @Override
    public boolean inject(Buffer buffer, int length) {
        return requireNonNull(endpoint).inject(buffer, 0, length);
    }

    @Override
    public boolean receive(Buffer buffer) {
        return requireNonNull(endpoint).receive(buffer, 0, buffer.size(), null);
    }

    @Override
    public void close() {
        fabric.close();
    }
}
