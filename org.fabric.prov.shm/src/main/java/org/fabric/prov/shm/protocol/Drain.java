package org.fabric.prov.shm.protocol;

import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes what a peer had finished out of the rings of a link that has ended. A damaged frame drops the rest of its ring. */
final class Drain {
    private static final Logger LOG = LoggerFactory.getLogger(Drain.class);

    /** Why the link has ended. */
    final Failure why;

    private final TransportHost host;
    private final Source source;
    private final @Nullable Inbound inbound;

    Drain(TransportHost host, Source source, @Nullable Inbound inbound, Failure why) {
        this.host = host;
        this.source = source;
        this.inbound = inbound;
        this.why = why;
    }

    /** Takes the peer's last replies, and reports the injects that it has not read. */
    void takeReplies(@Nullable Outbound outbound) {
        if (outbound != null) {
            try {
                outbound.drain();
            } catch (Violation violation) {
                logDropped(violation);
            }
            outbound.reportUnread(why);
        }
    }

    /** Takes all of the peer's messages, whatever the limits. */
    void takeAll() {
        takeRequests(true);
    }

    /**
     * Takes the messages that the endpoint's overdraft has room for, and returns how many. While any are left the endpoint
     * is thus overdrawn, which keeps new senders from leaving more.
     */
    int takeWhatFits() {
        return takeRequests(host.overdraft() == 0 || host.canOverdraw());
    }

    boolean hasMessagesLeft() {
        return inbound != null && inbound.hasMessagesLeft();
    }

    private int takeRequests(boolean force) {
        try {
            return inbound == null ? 0 : inbound.drain(force);
        } catch (Violation violation) {
            logDropped(violation);
            return 0;
        }
    }

    private void logDropped(Violation violation) {
        LOG.debug(
                "{}: the rest from {} is dropped: {}", host.address().withoutSecret(), source, violation.getMessage());
    }
}
