package org.fabric.prov.verbs.rxm.rma;

import org.fabric.api.Completion;
import org.fabric.prov.verbs.rxm.queue.LinkHandle;
import org.fabric.prov.verbs.rxm.queue.SendChannel;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.transfer.TransferTable;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.transfer.Pool;
import org.fabric.util.verbs.Pins;

/** Starts an endpoint's reads, writes and atomics, makes its links' responders, and keeps the spare transfers of both. */
public final class RmaProtocol {
    private final TransportHost host;
    private final Statistics statistics;
    private final Pins.Policy pinning;
    private final int maxRequestBytes;
    private final AtomicExecutor executor;
    private final Pool<RmaRequest> requests = new Pool<>(this::newRequest);
    private final Pool<AtomicRequest> atomics = new Pool<>(this::newAtomic);
    private final Pool<RmaResponse> responses = new Pool<>(this::newResponse);

    /** Takes what registers local memory, and the most bytes that the device moves in one request. */
    public RmaProtocol(TransportHost host, Statistics statistics, Pins.Policy pinning, int maxRequestBytes) {
        this.host = host;
        this.statistics = statistics;
        this.pinning = pinning;
        this.maxRequestBytes = maxRequestBytes;
        executor = new AtomicExecutor(host);
    }

    /** Queues a read, a write or an atomic on the link that a table belongs to. */
    public void post(TransferTable table, Operation operation) {
        if (operation.kind() == Completion.Kind.ATOMIC) {
            table.add(atomics.take()).start(operation);
        } else {
            table.add(requests.take()).start(operation);
        }
    }

    public RmaResponder newResponder(LinkHandle link, SendChannel channel, TransferTable table) {
        return new RmaResponder(host, statistics, executor, responses, link, channel, table);
    }

    private RmaRequest newRequest() {
        return new RmaRequest(host, statistics, pinning, maxRequestBytes, requests);
    }

    private AtomicRequest newAtomic() {
        return new AtomicRequest(host, statistics, atomics);
    }

    private RmaResponse newResponse() {
        return new RmaResponse(host, responses);
    }
}
