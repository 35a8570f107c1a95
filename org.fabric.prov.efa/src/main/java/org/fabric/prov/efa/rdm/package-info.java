/**
 * Reliable endpoints on an EFA device, which delivers each packet once but in any order. They speak version 4 of
 * libfabric's EFA RDM protocol.
 *
 * <p>{@link org.fabric.prov.efa.rdm.RdmTransport} puts an endpoint together from these packages. Each uses only those
 * below it, and calls those above it through a listener.
 *
 * <pre>
 *  rdm             the transport that the toolkit sees, and the polling of the device
 *  link            the life of the link to each peer
 *  protocol        which subprotocol an operation takes, and what a peer's request does
 *  transfer        the state machines of the subprotocols
 *  send, receive   the send queue and its fair use; receive buffers and the order of requests
 *  peer            what is known of each peer
 *  device          queue pairs and address handles
 *  wire            the layouts of packets
 *  heap, stats     packets that wait on the heap; counters
 * </pre>
 *
 * An operation goes from its peer's {@code Link} to the {@code Session}, whose {@code Initiator} starts a
 * {@code Transfer}, and that sends its packets through the {@code PeerSender}. A packet comes from the
 * {@code CompletionPoller} to its sender's {@code Link} and on to the {@code Session}. If it is a request, it passes the
 * {@code ReorderBuffer} on its way to the {@code MessageReceiver} or the {@code Responder}. Every other packet names the
 * {@code Transfer} that it is for.
 */
@NullMarked
package org.fabric.prov.efa.rdm;

import org.jspecify.annotations.NullMarked;
