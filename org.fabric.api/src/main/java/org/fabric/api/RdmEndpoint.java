package org.fabric.api;

import org.osgi.annotation.versioning.ProviderType;

/**
 * A reliable unconnected endpoint: {@link EndpointType#RDM}. Nothing is lost or doubled between live endpoints, and
 * {@link Info#orderings()} says what stays in order.
 *
 * <p>Each call that starts an operation returns whether it was accepted. An endpoint refuses while its queue is full,
 * while {@link Info#transmitQueueSize()} transmits to that peer or {@link Info#receiveQueueSize()} receives are
 * pending, and while the path to the peer has no room for data that must be taken at once. A peer that has stalled
 * holds up no other.
 */
@ProviderType
public interface RdmEndpoint extends Endpoint, MessageOperations, TaggedOperations, RmaOperations, AtomicOperations {}
