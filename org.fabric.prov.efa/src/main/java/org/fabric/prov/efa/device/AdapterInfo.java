package org.fabric.prov.efa.device;

import org.fabric.util.verbs.Gid;

/**
 * What an EFA device reports of itself.
 *
 * @param deviceId the PCI id, from 0xefa0 on
 * @param packetBytes the longest send
 * @param maxRdmaBytes the longest read or write; 0 if it has neither
 * @param reads whether it does RDMA reads
 * @param writes whether it does RDMA writes
 * @param retriesNotReady whether it can give up on a peer that has no receive posted, instead of trying for ever
 * @param unsolicitedWrites whether a write with immediate data uses up no receive; both ends of one must agree on this
 * @param reportsSourceGid whether it names the sender of a packet for which it has no address handle
 */
public record AdapterInfo(
        String name,
        Gid gid,
        int deviceId,
        int packetBytes,
        int inlineBytes,
        int maxSendDepth,
        int maxReceiveDepth,
        int maxCompletions,
        int maxQueuePairs,
        long maxRdmaBytes,
        boolean reads,
        boolean writes,
        boolean retriesNotReady,
        boolean unsolicitedWrites,
        boolean reportsSourceGid) {
    /** An EFA device has one port, with one GID. */
    static final int PORT = 1;
}
