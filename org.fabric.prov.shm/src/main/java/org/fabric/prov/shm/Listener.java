package org.fabric.prov.shm;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.ProcessMemory;
import org.fabric.util.libc.UnixSockets;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The name and the socket of an endpoint. It turns connections into inbound channels, or refuses them. */
final class Listener {
    private static final Logger LOG = LoggerFactory.getLogger(Listener.class);

    /** More than a listening socket's queue holds by default, so one pass finds all that were waiting. */
    private static final int MAX_ACCEPTS = 8192;

    private static final Set<ErrorCode> SHORTAGES =
            Set.of(ErrorCode.TOO_MANY_FILES, ErrorCode.NO_MEMORY, ErrorCode.NO_SPACE);

    private final ShmTransport transport;
    private final Engine engine;
    private final NameDirectory.Claim claim;
    private int socket;

    /** Connections whose hello has not come yet. */
    private final Set<Integer> silent = new LinkedHashSet<>();

    private boolean accepting;
    private boolean starved;

    Listener(ShmTransport transport, NameDirectory.Claim claim) {
        this.transport = transport;
        this.claim = claim;
        engine = transport.host.engine();
        int listening = -1;
        try {
            listening = claim.listen();
            socket = listening;
            resume();
        } catch (FabricException e) {
            if (listening >= 0) {
                drop(listening);
            }
            claim.close();
            throw e;
        }
    }

    static void checkSameUser(UnixSockets.Credentials other) {
        if (other.user() != Libc.userId()) {
            throw new FabricException(
                    ErrorCode.ACCESS_DENIED,
                    "shm joins processes of one user, and these are of users " + other.user() + " and "
                            + Libc.userId());
        }
    }

    long incarnation() {
        return claim.incarnation();
    }

    /** Takes every connection and hello that has come. Returns 0, or the error if not even one could be accepted. */
    int acceptPending() {
        if (accepting) {
            return 0;
        }
        accepting = true;
        try {
            List.copyOf(silent).forEach(this::greet);
            for (int i = 0; i < MAX_ACCEPTS; i++) {
                int connection = UnixSockets.accept(socket);
                if (connection < 0) {
                    return i > 0 || connection == -Errno.EAGAIN ? 0 : -connection;
                }
                starved = false;
                greet(connection);
            }
            return 0;
        } finally {
            accepting = false;
        }
    }

    void stopAccepting() {
        acceptPending();
        accepting = true;
    }

    /** Watches the sockets, again if a lack of descriptors had stopped that. */
    void resume() {
        engine.watch(socket, this::onConnection);
        if (claim.guard.isHeld()) {
            engine.watch(claim.guard.descriptor(), this::onKnock);
        }
    }

    void close() {
        silent.forEach(this::drop);
        drop(socket);
        unwatchGuard();
        claim.close();
    }

    /** Puts back the files of the name, which a peer has missed. That peer knocks until it finds them. */
    private void onKnock() {
        try {
            claim.guard.clearKnocks();
            if (!accepting && !claim.isIntact()) {
                int successor = claim.listen();
                acceptPending();
                drop(socket);
                socket = successor;
                resume();
            }
        } catch (FabricException e) {
            unwatchGuard();
            if (SHORTAGES.contains(e.code())) {
                transport.retrySoon();
            } else {
                claim.guard.close();
                report(new FabricException(e.code(), transport.address() + " has lost its name: " + e.getMessage(), e));
            }
        }
    }

    private void unwatchGuard() {
        if (claim.guard.isHeld()) {
            engine.unwatch(claim.guard.descriptor());
        }
    }

    /** A connection that cannot be accepted stays in the socket's queue, with its messages, until it can. */
    private void onConnection() {
        int errno = acceptPending();
        if (errno != 0) {
            engine.unwatch(socket);
            transport.retrySoon();
            if (!starved) {
                starved = true;
                report(Errno.exception(errno, "accept a peer of " + transport.address()));
            }
        }
    }

    private void greet(int connection) {
        silent.remove(connection);
        UnixSockets.Packet packet = transport.sockets.receiveWithFile(connection);
        try (NativeFile file = packet == null ? null : packet.file()) {
            UnixSockets.Credentials sender = UnixSockets.credentials(connection);
            checkSameUser(sender);
            if (packet == null) {
                engine.watch(connection, this::acceptPending);
                silent.add(connection);
            } else if (packet.bytes().length == 0) {
                drop(connection);
            } else {
                admit(connection, sender, Hello.parse(packet.bytes()), file, packet.fileLost());
            }
        } catch (FabricException e) {
            refuse(connection, e);
        }
    }

    private void admit(
            int connection, UnixSockets.Credentials sender, Hello hello, @Nullable NativeFile file, boolean fileLost) {
        if (hello.target() != incarnation()) {
            throw new FabricException(ErrorCode.PEER_GONE, "peer gone: another endpoint has its address now");
        }
        if (file == null) {
            throw fileLost
                    ? Errno.exception(Errno.EMFILE, "take the shared memory of " + hello.sender())
                    : new FabricException(ErrorCode.PROTOCOL_ERROR, "its hello came without shared memory");
        }
        Segment segment = Segment.map(file);
        try {
            transport
                    .linkFor(hello)
                    .accept(
                            connection,
                            segment,
                            new ProcessMemory.Identity(sender.process(), hello.segmentAddress(), hello.cookie()));
        } catch (FabricException e) {
            segment.unmap();
            throw e;
        }
    }

    private void refuse(int connection, FabricException reason) {
        if (SHORTAGES.contains(reason.code())) {
            report(reason);
        } else {
            LOG.warn("{} refused a connection: {}", transport.address(), reason.getMessage());
        }
        transport.sockets.send(connection, Refusal.toBytes(reason));
        drop(connection);
    }

    private void report(FabricException lack) {
        transport.host.fault(null, new Failure(lack.code(), lack.getMessage()));
    }

    private void drop(int descriptor) {
        engine.unwatch(descriptor);
        Libc.close(descriptor);
    }
}
