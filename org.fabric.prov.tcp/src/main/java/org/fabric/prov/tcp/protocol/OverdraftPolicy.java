package org.fabric.prov.tcp.protocol;

import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;

/** Decides whether a peer's message is taken although the endpoint's waiting messages have reached their limit. */
final class OverdraftPolicy {
    /** A peer that the endpoint waits for may always have this many messages waiting. */
    private static final int GUARANTEED_MESSAGES = 4;

    private final TransportHost host;
    private final Source peer;
    private final Dialect dialect;
    private final Demand demand;

    /** Says how much the endpoint depends on what the peer has sent. */
    interface Demand {
        /** Returns whether the endpoint waits for something that only the peer's next frames can bring. */
        boolean isAwaited();

        /** Returns whether the peer has gone, and the endpoint cannot go on until all that it left has been taken. */
        boolean mustTakeAll();
    }

    OverdraftPolicy(TransportHost host, Source peer, Dialect dialect, Demand demand) {
        this.host = host;
        this.peer = peer;
        this.dialect = dialect;
        this.demand = demand;
    }

    /** Returns whether a message that the endpoint has refused is to be taken all the same. */
    boolean allowsMessage() {
        // Credit bounds what such a peer can send.
        if (dialect.isExtended() && host.canOverdraw()) {
            return true;
        }
        if (host.isQueueFull()) {
            return false;
        }
        // What the endpoint waits for may be behind this message, and the floods of others must not hold that up.
        return demand.mustTakeAll()
                || (demand.isAwaited()
                        && (peer.waitingMessages() < GUARANTEED_MESSAGES
                                || (dialect.isExtended() && host.canOverdrawForAnswer())));
    }

    /** Returns whether a payload that is held back must go on all the same, since what is awaited may be behind it. */
    boolean allowsHeldPayload() {
        return demand.isAwaited() || demand.mustTakeAll();
    }

    /** Returns whether the bytes of a long message may be spooled beyond the spool's limit. */
    boolean allowsSpooling() {
        return demand.mustTakeAll();
    }
}
