/**
 * Reliable endpoints on an EFA device, which delivers each packet once but in any order.
 *
 * <p>{@code RdmTransport} keeps a {@code Link} for each peer. Operations go from their link to the {@code Initiator},
 * which picks a protocol, and leave through the link's {@code Outbox}. Packets come from the {@code Channel} to the
 * {@code Dispatcher}. A request goes on through the link's {@code Backlog}, which restores the order, to the
 * {@code Recipient} if it is a message or else to the {@code Responder}. Every other packet names a {@code Transfer},
 * whose subclasses are the sides of the protocols.
 */
@NullMarked
package org.fabric.prov.efa.rdm;

import org.jspecify.annotations.NullMarked;
