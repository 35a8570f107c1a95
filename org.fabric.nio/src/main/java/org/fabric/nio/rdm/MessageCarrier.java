package org.fabric.nio.rdm;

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

/** Makes links on one reliable unconnected endpoint. An invitation is the link's key and the server's address. */
public final class MessageCarrier implements Carrier {
    private static final int QUEUE_CAPACITY = 4096;

    private final SecureRandom random = new SecureRandom();
    private final EndpointStack stack;
    private final Port port;
    private final Thread exitHook;

    public MessageCarrier(FabricRegistry registry, String provider, EventLoop loop) {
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

    @Override
    public String address() {
        return stack.endpoint().address().toString();
    }

    @Override
    public Link create(String clientAddress, Link.Owner owner) {
        long key = random.nextLong() & ~1L;
        return port.open(Address.parse(clientAddress), key, key + " " + address(), owner);
    }

    @Override
    public Link join(String invitation, Link.Owner owner) {
        String[] parts = invitation.split(" ", 2);
        if (parts.length < 2 || !parts[0].matches("-?\\d{1,19}")) {
            throw new FabricException(ErrorCode.PROTOCOL_ERROR, "the server's invitation has no key and address");
        }
        return port.open(Address.parse(parts[1]), new BigInteger(parts[0]).longValue() | 1, "", owner);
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
}
