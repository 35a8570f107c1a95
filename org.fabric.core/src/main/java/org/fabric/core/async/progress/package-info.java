/**
 * Decides which thread polls an endpoint's queue, and which completes its futures. A thread that waits for a future
 * does both itself where it can. The endpoint's own thread runs the stages, and polls while no caller does.
 */
@NullMarked
package org.fabric.core.async.progress;

import org.jspecify.annotations.NullMarked;
