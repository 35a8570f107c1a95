/**
 * libibverbs, a cache of its memory registrations, and an outbox for datagrams. Internal: it serves this project's providers, and may change.
 *
 * <p>No object here is thread-safe; a domain's lock guards them. An object must be closed before those that it was made
 * from, and must not be used afterwards. Posting and polling allocate nothing.
 */
@Export(attribute = "x-internal:=true")
@Version("1.0.0")
@NullMarked
package org.fabric.util.verbs;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
