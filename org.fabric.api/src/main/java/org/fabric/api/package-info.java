/**
 * libfabric's model of high-speed networking. Start at {@link org.fabric.api.FabricRegistry}.
 *
 * <h2>Three kinds of outcome</h2>
 *
 * <ul>
 *   <li><b>Back-pressure is a return value.</b> A call that starts an operation returns {@code false} if it cannot take
 *       it now. Nothing has happened then: poll or await the queue, and call again.
 *   <li><b>A failed transfer is an error completion.</b> Every accepted operation ends exactly once, in success or in
 *       error, whatever dies, closes or unloads. A failure is reported even where a success would not be.
 *   <li><b>Set-up faults and misuse are exceptions</b>, of type {@link org.fabric.api.FabricException}. The call then
 *       has no effect, and everything stays usable.
 * </ul>
 *
 * <h2>Progress and threads</h2>
 *
 * Operations advance while a thread polls or awaits a queue or a counter of their domain. That holds at the target of
 * a transfer too. Every object is thread-safe, unless the application asked for
 * {@link org.fabric.api.Threading#DOMAIN}. Threads that share a domain take turns, so give a domain to each thread that
 * must run in parallel.
 *
 * <h2>Closing</h2>
 *
 * {@code close} is idempotent and safe from any thread. It also closes what was opened from the object, ends pending
 * operations with {@link org.fabric.api.ErrorCode#CANCELED}, and wakes waiters. Later calls throw
 * {@link org.fabric.api.ClosedException}. Stopping a provider's bundle closes its objects in the same way.
 */
@Export
@Version("1.0.0")
@NullMarked
package org.fabric.api;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
