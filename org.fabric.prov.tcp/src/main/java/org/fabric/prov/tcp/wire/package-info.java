/**
 * The layouts and limits of the bytes on a connection. Nothing here touches a socket or remembers anything.
 *
 * <p>Each side first sends one {@link org.fabric.prov.tcp.wire.Handshake}. All that follows is <i>frames</i>: a {@link
 * org.fabric.prov.tcp.wire.FrameHeader} and the payload that it announces.
 */
@NullMarked
package org.fabric.prov.tcp.wire;

import org.jspecify.annotations.NullMarked;
