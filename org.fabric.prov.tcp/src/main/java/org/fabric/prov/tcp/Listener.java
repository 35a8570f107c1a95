package org.fabric.prov.tcp;

import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.EndpointType;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Acceptor;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Engine;
import org.fabric.util.transfer.Violation;

/** A listening socket, and the strangers that have connected to it and have not finished their greeting. */
final class Listener implements Acceptor, Driver {
    /** Beyond this many, the oldest stranger makes room. An endpoint that is dropped so dials again. */
    static final int MAX_STRANGERS = 1024;

    private static final int ACCEPTS_AT_ONCE = 64;
    private static final long REST_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private final Engine engine;
    private final int socket;
    private final Address address;
    private final EndpointType type;
    private final Consumer<Caller> callers;
    private final Consumer<Failure> troubles;
    private final BooleanSupplier relief;

    /** The oldest comes first. */
    private final ArrayDeque<Stranger> strangers = new ArrayDeque<>();

    private boolean resting;
    private boolean troubled;
    private boolean warnedOfType;
    private long restEndNanos;
    private long dropped;

    /**
     * Takes over a socket that listens.
     *
     * @param host the host in the address that it gives out, which is one of many if the socket listens everywhere
     * @param troubles hears once of each spell in which it cannot accept
     * @param relief is asked to free a descriptor before that, and says whether it has
     */
    Listener(
            Engine engine,
            int socket,
            Address host,
            EndpointType type,
            Consumer<Caller> callers,
            Consumer<Failure> troubles,
            BooleanSupplier relief) {
        this.engine = engine;
        this.socket = socket;
        this.type = type;
        this.callers = callers;
        this.troubles = troubles;
        this.relief = relief;
        try {
            Address bound = SocketAddresses.fromNative(TcpSockets.localAddress(socket));
            address = SocketAddresses.withPort(host, SocketAddresses.port(bound));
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
        if (!resting && strangers.isEmpty()) {
            return FOREVER;
        }
        return Math.max(0, (resting ? restEndNanos : strangers.getFirst().deadlineNanos) - System.nanoTime());
    }

    @Override
    public int tick(long nanoTime) {
        while (!strangers.isEmpty() && nanoTime - strangers.getFirst().deadlineNanos >= 0) {
            strangers.getFirst().drop("stayed silent");
        }
        if (resting && nanoTime - restEndNanos >= 0) {
            resting = false;
            engine.watch(socket, this::acceptSome);
        }
        return 0;
    }

    @Override
    public void close() {
        List.copyOf(strangers).forEach(stranger -> Libc.close(stranger.release()));
        engine.remove(this);
        engine.unwatch(socket);
        Libc.close(socket);
    }

    void statistics(ObjLongConsumer<String> sink) {
        sink.accept("tcp.strangers.waiting", strangers.size());
        sink.accept("tcp.strangers.dropped", dropped);
    }

    private void acceptSome() {
        for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
            int accepted = TcpSockets.accept(socket);
            if (accepted < 0) {
                // The kernel reports a shortage even if nobody else is calling.
                if (i == 0 && isShortage(-accepted)) {
                    endure(-accepted);
                }
                return;
            }
            troubled = false;
            if (strangers.size() == MAX_STRANGERS) {
                strangers.getFirst().drop("was the oldest of too many");
            }
            new Stranger(accepted).greet();
        }
    }

    private static boolean isShortage(int errno) {
        return errno == Errno.EMFILE || errno == Errno.ENFILE || errno == Errno.ENOMEM || errno == Errno.ENOBUFS;
    }

    /** The caller stays in the kernel's queue, which would wake every wait at once. */
    private void endure(int errno) {
        if (!strangers.isEmpty()) {
            strangers.getFirst().drop("was silent when descriptors ran out");
            return;
        }
        if (relief.getAsBoolean()) {
            return;
        }
        resting = true;
        restEndNanos = System.nanoTime() + REST_NANOS;
        engine.watch(socket, 0, events -> {});
        if (!troubled) {
            troubled = true;
            troubles.accept(Failure.of(Errno.exception(errno, "accept a connection at " + address)));
        }
    }

    /** The two types of endpoint share a greeting, so a caller of the other would be misread from then on. */
    private void offer(Caller caller) {
        if (type == EndpointType.RDM ? Introduction.isIn(caller.request) : !caller.request.hasToken()) {
            callers.accept(caller);
            return;
        }
        String refusal = address + " is an " + type.symbol() + " endpoint of the tcp provider, and has refused "
                + caller.from() + ", which is of another type or uses tcp;ofi_rxm";
        if (warnedOfType) {
            Hub.LOG.debug("{}", refusal);
        } else {
            Hub.LOG.warn("{}", refusal);
        }
        warnedOfType = true;
        caller.rejectType();
    }

    private final class Stranger {
        final long deadlineNanos = System.nanoTime() + engine.settings().connectNanos();
        private final Greeting.Collector request = new Greeting.Collector();
        private final int connection;

        Stranger(int connection) {
            this.connection = connection;
        }

        void greet() {
            strangers.addLast(this);
            try {
                engine.watch(connection, this::read);
            } catch (FabricException e) {
                drop("could not be heard: " + e.getMessage());
                return;
            }
            read();
        }

        void drop(String reason) {
            Hub.LOG.debug("{} dropped a connection that {}", address, reason);
            dropped++;
            Libc.close(release());
        }

        int release() {
            strangers.removeLastOccurrence(this);
            engine.unwatch(connection);
            return connection;
        }

        private void read() {
            Greeting greeting;
            try {
                greeting = request.read(connection);
            } catch (Violation e) {
                drop("sent " + e.getMessage());
                return;
            }
            if (greeting != null) {
                announce(greeting);
            } else if (request.error() != 0) {
                drop("ended before its greeting");
            }
        }

        private void announce(Greeting greeting) {
            byte[] from = TcpSockets.peerAddress(connection);
            if (greeting.type != Greeting.REQUEST || from.length == 0) {
                drop("made no request");
            } else {
                offer(new Caller(release(), SocketAddresses.fromDualStack(from), greeting));
            }
        }
    }
}
