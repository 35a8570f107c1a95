/**
 * The provider for any two hosts, which speaks the protocol of libfabric's tcp provider.
 *
 * <p>A {@link org.fabric.prov.tcp.Dialer} and a {@link org.fabric.prov.tcp.Listener} swap a
 * {@link org.fabric.prov.tcp.Greeting}, and the socket then becomes a {@link org.fabric.prov.tcp.Connection}. What is
 * to be sent waits in its {@link org.fabric.prov.tcp.Outbox} for the {@link org.fabric.prov.tcp.Writer}; what arrives
 * goes from the {@link org.fabric.prov.tcp.Reader} to the {@link org.fabric.prov.tcp.Dispatcher}. A connected endpoint
 * has one connection and an unconnected one has a mesh of them, and the domain's {@link org.fabric.prov.tcp.Poller}
 * drives all.
 */
@NullMarked
package org.fabric.prov.tcp;

import org.jspecify.annotations.NullMarked;
