/**
 * The endpoints that providers share. They check calls, match, count and complete; a provider adds only a
 * {@link org.fabric.util.endpoint.Transport}, which reports back to its {@link org.fabric.util.endpoint.TransportHost}.
 * Everything here runs under the domain's lock. For providers' use.
 */
@Export
@Version("1.0.0")
@NullMarked
package org.fabric.util.endpoint;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
