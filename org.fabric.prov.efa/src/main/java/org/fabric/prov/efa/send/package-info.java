/**
 * How packets and RDMAs reach the device.
 *
 * <p>An endpoint has one {@link org.fabric.prov.efa.send.SendQueue}, which all of its peers share, and one
 * {@link org.fabric.prov.efa.send.PeerSender} for each peer. A sender keeps its peer to a fair part of the queue, and
 * sends a packet again if the peer was not ready for it. Nothing here knows what a packet means.
 */
@NullMarked
package org.fabric.prov.efa.send;

import org.jspecify.annotations.NullMarked;
