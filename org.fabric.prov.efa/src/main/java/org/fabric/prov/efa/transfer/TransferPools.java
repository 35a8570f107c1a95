package org.fabric.prov.efa.transfer;

import static org.fabric.prov.efa.transfer.Transfer.pooled;

import java.util.function.Supplier;
import org.fabric.prov.efa.device.AdapterInfo;
import org.fabric.prov.efa.heap.HeapBudget;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.verbs.Pins;

/** Lends the transfers of one endpoint. The borrower starts a transfer, and it comes back by itself when it ends. */
public final class TransferPools {
    private final Supplier<EagerOrMediumSend> eagerOrMediumSends;
    private final Supplier<EagerWrite> eagerWrites;
    private final Supplier<AtomicRequest> atomicRequests;
    private final Supplier<LongCtsSend> longCtsSends;
    private final Supplier<LongCtsReceive> longCtsReceives;
    private final Supplier<LongReadSend> longReadSends;
    private final Supplier<UnmatchedMessage> unmatchedMessages;
    private final Supplier<RdmaAccess> rdmaAccesses;

    public TransferPools(
            TransportHost host, Statistics statistics, HeapBudget heap, Pins.Policy pinning, AdapterInfo device) {
        int packetBytes = device.packetBytes();
        eagerOrMediumSends = pooled(() -> new EagerOrMediumSend(host, statistics));
        eagerWrites = pooled(() -> new EagerWrite(host, statistics));
        atomicRequests = pooled(() -> new AtomicRequest(host, statistics));
        longCtsSends = pooled(() -> new LongCtsSend(host, statistics, heap, packetBytes));
        longCtsReceives = pooled(() -> new LongCtsReceive(host, statistics, packetBytes));
        longReadSends = pooled(() -> new LongReadSend(host, statistics, pinning, longCtsSends));
        Supplier<LongReadReceive> longReadReceives =
                pooled(() -> new LongReadReceive(host, statistics, pinning, device));
        unmatchedMessages =
                pooled(() -> new UnmatchedMessage(host, statistics, heap, longCtsReceives, longReadReceives));
        rdmaAccesses = pooled(() -> new RdmaAccess(host, statistics, pinning, device));
    }

    public EagerOrMediumSend eagerOrMediumSend() {
        return eagerOrMediumSends.get();
    }

    public EagerWrite eagerWrite() {
        return eagerWrites.get();
    }

    public AtomicRequest atomicRequest() {
        return atomicRequests.get();
    }

    public LongCtsSend longCtsSend() {
        return longCtsSends.get();
    }

    public LongCtsReceive longCtsReceive() {
        return longCtsReceives.get();
    }

    public LongReadSend longReadSend() {
        return longReadSends.get();
    }

    public UnmatchedMessage unmatchedMessage() {
        return unmatchedMessages.get();
    }

    public RdmaAccess rdmaAccess() {
        return rdmaAccesses.get();
    }
}
