/**
 * Reliable unconnected endpoints, made of connections in the way of libfabric's ofi_rxm. An endpoint has one <i>link</i>
 * for each peer. {@link org.fabric.prov.verbs.rxm.RxmTransport} puts the parts together, and each package below uses only
 * those that follow it:
 *
 * <pre>
 * link            connects to a peer, watches it, and hands its packets to the protocols
 * message, rma    the protocols: eager, segmented and rendezvous messages; reads, writes and atomics
 * transfer        what the protocols share: a transfer's id, its place in a queue, streams of packets, and RDMA
 * queue           a link's send and receive queues, its credits, and its queue pair for RDMA
 * wire, stats     the layouts of packets and private data; the counters
 * </pre>
 */
@NullMarked
package org.fabric.prov.verbs.rxm;

import org.jspecify.annotations.NullMarked;
