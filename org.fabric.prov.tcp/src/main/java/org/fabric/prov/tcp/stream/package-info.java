/**
 * Moves frames through a socket, without knowing what they mean.
 *
 * <p>A {@link org.fabric.prov.tcp.stream.FrameWriter} and a {@link org.fabric.prov.tcp.stream.FrameReader} work on a
 * {@link org.fabric.prov.tcp.stream.ByteStream}. Short frames pass through two <i>staging buffers</i> that all
 * connections of a domain share, so that one system call carries many. A long payload off the heap moves
 * <i>directly</i> between its own memory and the kernel. The domain's lock guards everything here.
 */
@NullMarked
package org.fabric.prov.tcp.stream;

import org.jspecify.annotations.NullMarked;
