package org.fabric.util.endpoint.front;

import static java.util.Objects.requireNonNull;

import java.util.IdentityHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import org.fabric.api.Address;
import org.fabric.api.ClosedException;
import org.fabric.api.ConnectionRequest;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.api.PassiveEndpoint;
import org.fabric.util.endpoint.Acceptor;
import org.fabric.util.endpoint.Applicant;
import org.fabric.util.lifecycle.Resource;
import org.fabric.util.progress.Engine;
import org.fabric.util.queue.ToolkitEventQueue;
import org.jspecify.annotations.Nullable;

/** A passive endpoint, and the requests that wait for the application's answer. */
public final class ToolkitPassiveEndpoint extends Resource implements PassiveEndpoint {
    private static final int BACKLOG = 1024;
    private static final byte[] NO_DATA = {};

    private final Info info;
    private final ToolkitEventQueue events;
    private final IdentityHashMap<ConnectionRequest, Applicant> unanswered = new IdentityHashMap<>();
    private final Address address;
    private @Nullable Acceptor acceptor;

    /** Starts to listen. The engine's lock must be held. */
    public ToolkitPassiveEndpoint(
            Engine engine, Info info, ToolkitEventQueue events, Function<Consumer<Applicant>, Acceptor> factory) {
        super(engine, "passive endpoint");

        this.info = info;
        this.events = events;
        acceptor = factory.apply(this::announce);
        address = acceptor.address();
        dependOn(events);
    }

    /** Throws unless an entry can carry this much private data. */
    public static void checkData(Info info, byte[] data) {
        if (data.length > info.connectionDataSize()) {
            throw new FabricException(
                    ErrorCode.MESSAGE_TOO_LONG,
                    data.length + " bytes of private data are more than the " + info.connectionDataSize() + " that "
                            + info + " can carry");
        }
    }

    /** Takes a request from its listener, for an endpoint of this entry. No domain's lock may be held. */
    public static Applicant claim(ConnectionRequest request, Info wanted) {
        Info heard = request.listener().info();
        if (!(request.listener() instanceof ToolkitPassiveEndpoint listener)
                || !heard.provider().equals(wanted.provider())
                || !heard.domainName().equals(wanted.domainName())
                || heard.addressFormat() != wanted.addressFormat()) {
            throw new FabricException(
                    ErrorCode.WRONG_DOMAIN, "the " + request + " came to " + heard + ", not to " + wanted);
        }
        return listener.take(request);
    }

    @Override
    public Info info() {
        return info;
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public String toString() {
        return "passive endpoint " + address;
    }

    @Override
    protected void release(String reason) {
        unanswered.values().forEach(ToolkitPassiveEndpoint::turnAway);
        unanswered.clear();
        requireNonNull(acceptor).close();
        acceptor = null;
    }

    private void announce(Applicant applicant) {
        if (unanswered.size() >= BACKLOG) {
            turnAway(applicant);
            return;
        }
        Request request = new Request(this, applicant.from());
        unanswered.put(request, applicant);
        events.add(new ConnectionEvent(Event.Kind.REQUESTED, request, applicant.data(), null));
    }

    private Applicant take(ConnectionRequest request) {
        engine.lock();
        try {
            checkOpen();
            Applicant applicant = unanswered.remove(request);
            if (applicant == null) {
                throw new ClosedException("the " + request + " has been answered already");
            }
            applicant.detach();
            return applicant;
        } finally {
            engine.unlock();
        }
    }

    private static void turnAway(Applicant applicant) {
        applicant.detach();
        applicant.reject(NO_DATA);
    }

    /** It holds nothing of the provider's, as the application may keep it. */
    private record Request(ToolkitPassiveEndpoint listener, Address from) implements ConnectionRequest {
        @Override
        public void reject(byte[] data) {
            checkData(listener.info, data);
            listener.take(this).reject(data.clone());
        }

        @Override
        public String toString() {
            return "connection request from " + from;
        }
    }
}
