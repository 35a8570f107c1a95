/**
 * Makes TCP connections and exchanges their handshakes. A {@link org.fabric.prov.tcp.connect.Dialer} calls out, and a
 * {@link org.fabric.prov.tcp.connect.Listener} takes calls. Each hands over a socket on which frames can follow. The
 * domain's lock guards everything here.
 */
@NullMarked
package org.fabric.prov.tcp.connect;

import org.jspecify.annotations.NullMarked;
