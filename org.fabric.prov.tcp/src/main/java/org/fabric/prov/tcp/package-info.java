/**
 * The provider for any two hosts, which speaks the protocol of libfabric's tcp provider.
 *
 * <p>This package joins the toolkit's interfaces to the four below it. A connected endpoint is a {@link
 * org.fabric.prov.tcp.MsgTransport} with one connection, and an unconnected one is an {@link
 * org.fabric.prov.tcp.RdmTransport} with a link to each peer.
 *
 * <pre>
 *            tcp
 *        ┌────┴─────┐
 *        ▼          ▼
 *     connect    protocol    dialling and listening; what frames mean
 *        │          ▼
 *        │       stream      reading and writing frames
 *        ▼          ▼
 *            wire            the layouts
 * </pre>
 */
@NullMarked
package org.fabric.prov.tcp;

import org.jspecify.annotations.NullMarked;
