package org.fabric.nio.rdm;

import static java.util.Objects.requireNonNull;

import java.math.BigInteger;
import java.security.SecureRandom;
import java.util.Set;
import org.fabric.api.Address;
import org.fabric.api.Capability;
import org.fabric.api.EndpointStack;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.nio.link.Carrier;
import org.fabric.nio.link.Link;
import org.fabric.nio.loop.EventLoop;
import org.jspecify.annotations.Nullable;

/** Gives carriers whose links all share one reliable unconnected endpoint. */
public final class MessageProvider implements AutoCloseable {
    private static final int QUEUE_CAPACITY = 4096;

    private final SecureRandom random = new SecureRandom();
    private final EndpointStack stack;
    private final Port port;
    private final Thread exitHook;

    public MessageProvider(FabricRegistry registry, String provider, EventLoop loop) {
        stack = registry.openRdmEndpoint(hints(provider), QUEUE_CAPACITY);
        try {
            port = new Port(provider, stack, loop);
            exitHook = EventLoop.daemon("fabric-nio-exit", port::exit);
            Runtime.getRuntime().addShutdownHook(exitHook);
            EventLoop.daemon("fabric-nio-" + provider, port::run).start();
        } catch (RuntimeException | OutOfMemoryError e) {
            stack.close();
            throw e;
        }
    }

    /** Returns what a provider must offer. */
    public static Hints hints(String provider) {
        return Hints.builder()
                .provider(provider)
                .endpointType(EndpointType.RDM)
                .caps(Set.of(Capability.MSG))
                .maxMessageSize(Frame.MAX_SIZE)
                .build();
    }

    public Carrier newCarrier() {
        return new MessageCarrier();
    }

    @Override
    public void close() {
        port.exit();
        stack.close();
        try {
            Runtime.getRuntime().removeShutdownHook(exitHook);
        } catch (IllegalStateException alreadyExiting) {
            // The hook then finds nothing left to deliver.
        }
    }

    /** An invitation is the link's key. */
    private final class MessageCarrier implements Carrier {
        private @Nullable Address peer;

        @Override
        public String address() {
            return stack.endpoint().address().toString();
        }

        @Override
        public void connect(String peerAddress) {
            peer = Address.parse(peerAddress);
        }

        @Override
        public Link create(Link.Owner owner) {
            return port.open(requireNonNull(peer), random.nextLong() & ~1L, owner);
        }

        @Override
        public Link join(String invitation, Link.Owner owner) {
            if (!invitation.matches("-?\\d{1,19}")) {
                throw new FabricException(ErrorCode.PROTOCOL_ERROR, "the server's invitation is not a key");
            }
            return port.open(requireNonNull(peer), new BigInteger(invitation).longValue() | 1, owner);
        }

        /** The port removes the peers that have no link. */
        @Override
        public void close() {}
    }
}
