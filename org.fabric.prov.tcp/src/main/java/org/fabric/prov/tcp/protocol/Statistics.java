package org.fabric.prov.tcp.protocol;

import java.util.function.ObjLongConsumer;
import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.transfer.Violation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the connections of one endpoint have done. The manual explains each number. */
final class Statistics {
    private static final Logger LOG = LoggerFactory.getLogger(Statistics.class);

    long connections;
    long sentEager;
    long sentRendezvous;
    long receivedEager;
    long receivedRendezvous;
    long sendCalls;
    long stalls;
    private long violations;

    /** Counts a peer that has broken the protocol, and returns the failure of its operations. */
    Failure violated(Source peer, Violation violation) {
        violations++;
        LOG.debug("{} sent {}", peer, violation.getMessage());
        return new Failure(ErrorCode.PROTOCOL_ERROR, "protocol error: " + peer + " sent " + violation.getMessage());
    }

    void report(ObjLongConsumer<String> sink) {
        sink.accept("tcp.connections", connections);
        sink.accept("tcp.sent.eager", sentEager);
        sink.accept("tcp.sent.rendezvous", sentRendezvous);
        sink.accept("tcp.received.eager", receivedEager);
        sink.accept("tcp.received.rendezvous", receivedRendezvous);
        sink.accept("tcp.send.calls", sendCalls);
        sink.accept("tcp.stalls", stalls);
        sink.accept("tcp.violations", violations);
    }
}
