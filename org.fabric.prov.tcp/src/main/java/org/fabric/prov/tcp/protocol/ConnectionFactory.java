package org.fabric.prov.tcp.protocol;

import java.util.Map;
import java.util.TreeMap;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.prov.tcp.stream.ByteStream;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Violation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes the connections of one endpoint, and reports what they have done together. */
public final class ConnectionFactory {
    private static final Logger LOG = LoggerFactory.getLogger(ConnectionFactory.class);

    private final TransportHost host;
    private final DomainResources domain;
    private final Spool spool;
    private final Statistics statistics = new Statistics();

    /** Creates the factory of an endpoint in a domain. */
    public ConnectionFactory(TransportHost host, DomainResources domain) {
        this.host = host;
        this.domain = domain;
        spool = new Spool(host.engine().settings().unexpectedLimit());
    }

    /** Returns an empty queue for the operations to a peer that may not be connected yet. */
    public RequestQueue newQueue(Source peer) {
        return new RequestQueue(host, peer, new FrameLedger(host, domain.frames), domain.injectBudget);
    }

    /** Takes over a stream whose handshake is complete and the queue of its peer, and sends what waits in the queue. */
    public Connection open(ByteStream stream, Dialect dialect, RequestQueue requests, Connection.Owner owner) {
        Connection connection = new Connection(stream, dialect, requests, owner, host, domain, spool, statistics);
        connection.start();
        return connection;
    }

    /** Counts a peer that has broken the protocol in its handshake, and returns the failure of its operations. */
    public Failure violated(Source peer, Violation violation) {
        return statistics.violated(peer, violation);
    }

    /** Reports the endpoint's diagnostic numbers. */
    public void statistics(ObjLongConsumer<String> sink) {
        statistics.report(sink);
        sink.accept("tcp.spooled.bytes", spool.usedBytes());
        sink.accept("tcp.buffered.bytes", domain.staging.queuedBytes() + domain.injectBudget.used());
    }

    /** Logs the numbers of an endpoint that closes. */
    public void logTotals(Address address) {
        if (LOG.isDebugEnabled()) {
            Map<String, Long> totals = new TreeMap<>();
            statistics(totals::put);
            LOG.debug("{} closed with {}", address, totals);
        }
    }
}
