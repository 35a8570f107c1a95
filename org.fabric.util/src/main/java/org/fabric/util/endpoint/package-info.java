/**
 * What a provider meets of an endpoint. It writes a {@link org.fabric.util.endpoint.Transport} and its
 * {@link org.fabric.util.endpoint.Route}s, and reports back to a {@link org.fabric.util.endpoint.TransportHost}, which
 * checks calls, matches, counts and completes. Everything here runs under the domain's lock.
 *
 * <p>The sub-packages implement the toolkit's side, and are not exported. Each imports only those on its right:
 *
 * <pre>
 *   front ──▶ handover ──▶ transmit, receive, rma ──▶ operation ──▶ source
 * </pre>
 */
@Export
@Version("1.0.0")
@NullMarked
package org.fabric.util.endpoint;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
