package org.fabric.prov.tcp;

import java.util.Map;
import java.util.TreeMap;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Violation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the connections of one endpoint share. */
final class Hub {
    static final Logger LOG = LoggerFactory.getLogger(TcpProvider.class);

    final TransportHost host;
    final Poller poller;
    final Spool spool;

    long connections;
    long sentEager;
    long sentRendezvous;
    long receivedEager;
    long receivedRendezvous;
    long sendCalls;
    long stalls;
    long violations;

    Hub(TransportHost host, Poller poller) {
        this.host = host;
        this.poller = poller;
        spool = new Spool(host.engine().settings().unexpectedLimit());
    }

    /** Returns the failure of a peer that has broken the protocol. */
    Failure violated(Source source, Violation violation) {
        violations++;
        LOG.debug("{} sent {}", source, violation.getMessage());
        return new Failure(ErrorCode.PROTOCOL_ERROR, "protocol error: " + source + " sent " + violation.getMessage());
    }

    void statistics(ObjLongConsumer<String> sink) {
        sink.accept("tcp.connections", connections);
        sink.accept("tcp.sent.eager", sentEager);
        sink.accept("tcp.sent.rendezvous", sentRendezvous);
        sink.accept("tcp.received.eager", receivedEager);
        sink.accept("tcp.received.rendezvous", receivedRendezvous);
        sink.accept("tcp.send.calls", sendCalls);
        sink.accept("tcp.spooled.bytes", spool.usedBytes());
        sink.accept("tcp.buffered.bytes", poller.stashBudget.used() + poller.injectBudget.used());
        sink.accept("tcp.stalls", stalls);
        sink.accept("tcp.violations", violations);
    }

    /** Logs the numbers of an endpoint that closes. */
    void logTotals(Address address) {
        if (LOG.isDebugEnabled()) {
            Map<String, Long> totals = new TreeMap<>();
            statistics(totals::put);
            LOG.debug("{} closed with {}", address, totals);
        }
    }
}
