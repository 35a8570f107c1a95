/**
 * Local paths, for any provider that crosses a network. As in fi_peer(3), the network provider owns an endpoint, and a
 * peer provider such as shm carries its traffic to other endpoints on the same host.
 *
 * <p>The owner keeps one {@link org.fabric.util.peer.PeerProviders}, and one {@link org.fabric.util.peer.LocalPath} for
 * each endpoint. Internal: it serves this project's providers, and may change.
 */
@Export(attribute = "x-internal:=true")
@Version("1.0.0")
@NullMarked
package org.fabric.util.peer;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
