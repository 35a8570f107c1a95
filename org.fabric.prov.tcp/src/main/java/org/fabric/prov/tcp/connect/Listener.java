package org.fabric.prov.tcp.connect;

import java.util.concurrent.TimeUnit;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.EndpointType;
import org.fabric.api.FabricException;
import org.fabric.prov.tcp.wire.Handshake;
import org.fabric.prov.tcp.wire.RdmConnectData;
import org.fabric.util.endpoint.Acceptor;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Engine;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A listening socket. It accepts connections, and passes on the requests of callers that are its own type of endpoint. */
public final class Listener implements Acceptor, Driver {
    private static final Logger LOG = LoggerFactory.getLogger(Listener.class);
    private static final int ACCEPTS_PER_TURN = 64;
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private final Engine engine;
    private final int socket;
    private final Address address;
    private final EndpointType type;
    private final Owner owner;
    private final PendingHandshakes handshakes;
    private State state = State.ACCEPTING;
    private long resumeNanos;
    private boolean warnedOfType;

    /**
     * A caller that cannot be accepted stays in the kernel's queue, and would end every sleep at once. So the listener
     * pauses while descriptors are short.
     *
     * <pre>
     *             no descriptor            after the pause
     *  ACCEPTING ───────────────▶ PAUSED ◀─────────────────▶ RETRYING
     *      ▲                           still no descriptor      │
     *      └─────────────────── a caller is accepted ───────────┘
     * </pre>
     */
    private enum State {
        ACCEPTING,
        PAUSED,
        RETRYING
    }

    /** The endpoint that listens. */
    public interface Owner {
        /** Takes over a request, which it must accept or reject. */
        void onRequest(IncomingRequest request);

        /** Closes a descriptor that it can spare for a caller, and returns whether it had one. */
        default boolean freeDescriptor() {
            return false;
        }

        /** Hears once of each period in which callers cannot be accepted. */
        default void onShortage(Failure cause) {
            LOG.warn("{}", cause.message());
        }
    }

    /**
     * Takes over a socket that listens.
     *
     * @param host the host in the address that it gives out, which is one of many if the socket listens everywhere
     */
    public Listener(Engine engine, int socket, Address host, EndpointType type, Owner owner) {
        this.engine = engine;
        this.socket = socket;
        this.type = type;
        this.owner = owner;
        try {
            Address bound = SocketAddresses.fromNative(TcpSockets.localAddress(socket));
            address = SocketAddresses.withPort(host, SocketAddresses.port(bound));
            handshakes = new PendingHandshakes(engine, address, this::screen);
            engine.watch(socket, this::acceptSome);
        } catch (FabricException e) {
            Libc.close(socket);
            throw e;
        }
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public int progress() {
        return 0;
    }

    @Override
    public long prepareToSleep() {
        long now = engine.clock().nanoTime();
        return Math.min(handshakes.nanosLeft(now), state == State.PAUSED ? Math.max(0, resumeNanos - now) : FOREVER);
    }

    @Override
    public int tick(long nanoTime) {
        handshakes.tick(nanoTime);
        if (state == State.PAUSED && nanoTime - resumeNanos >= 0) {
            state = State.RETRYING;
            engine.watch(socket, this::acceptSome);
        }
        return 0;
    }

    @Override
    public void close() {
        handshakes.close();
        engine.remove(this);
        engine.unwatch(socket);
        Libc.close(socket);
    }

    /** Reports its diagnostic numbers. */
    public void statistics(ObjLongConsumer<String> sink) {
        handshakes.statistics(sink);
    }

    private void acceptSome() {
        for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
            int accepted = TcpSockets.accept(socket);
            if (accepted < 0) {
                // Only the first accept is known to have a caller. The kernel reports a shortage even without one.
                if (i == 0 && isShortage(-accepted)) {
                    handleShortage(-accepted);
                }
                return;
            }
            state = State.ACCEPTING;
            handshakes.add(accepted);
        }
    }

    private static boolean isShortage(int errno) {
        return errno == Errno.EMFILE || errno == Errno.ENFILE || errno == Errno.ENOMEM || errno == Errno.ENOBUFS;
    }

    private void handleShortage(int errno) {
        if (handshakes.dropOldest("was silent when descriptors ran out") || owner.freeDescriptor()) {
            return;
        }
        boolean isNew = state == State.ACCEPTING;
        state = State.PAUSED;
        resumeNanos = engine.clock().nanoTime() + PAUSE_NANOS;
        engine.watch(socket, 0, events -> {});
        if (isNew) {
            owner.onShortage(Failure.of(Errno.exception(errno, "accept a connection at " + address)));
        }
    }

    /** Both types of endpoint use the same handshake, but a caller of the other type would be misread from then on. */
    private void screen(IncomingRequest request) {
        Handshake handshake = request.handshake();
        if (type == EndpointType.RDM ? RdmConnectData.isIn(handshake) : !handshake.hasToken()) {
            owner.onRequest(request);
            return;
        }
        String refusal = address + " is an " + type.symbol() + " endpoint of the tcp provider, and has refused "
                + request.from() + ", which is of another type or uses tcp;ofi_rxm";
        if (warnedOfType) {
            LOG.debug("{}", refusal);
        } else {
            LOG.warn("{}", refusal);
        }
        warnedOfType = true;
        request.rejectType();
    }
}
