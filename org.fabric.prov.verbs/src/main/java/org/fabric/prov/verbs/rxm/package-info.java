/**
 * Reliable unconnected endpoints, made of connections in the way of libfabric's ofi_rxm.
 *
 * <p>An {@link org.fabric.prov.verbs.rxm.RxmTransport} has one {@code RxmLink} for each peer. A link's {@code Outbox}
 * sends, and its {@code Intake} receives; each exchange that outlasts a call is a {@code Transfer}. An error stops a
 * whole queue pair, so between two of our endpoints RDMA has a {@code Lane} of its own, and what the device refuses
 * there is tried again in packets.
 */
@NullMarked
package org.fabric.prov.verbs.rxm;

import org.jspecify.annotations.NullMarked;
