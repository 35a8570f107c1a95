/**
 * What packets mean. A {@link org.fabric.prov.efa.protocol.Session} is the protocol's state with one peer: it picks the
 * subprotocol for each of the application's operations, and serves each of the peer's requests.
 */
@NullMarked
package org.fabric.prov.efa.protocol;

import org.jspecify.annotations.NullMarked;
