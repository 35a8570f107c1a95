/**
 * The life of the link to each peer: who sent a packet, the handshake, whether the peer is still there, and what happens
 * when it is given up.
 */
@NullMarked
package org.fabric.prov.efa.link;

import org.jspecify.annotations.NullMarked;
