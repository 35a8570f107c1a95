/** Receives, and the rules by which no message is lost when a caller stops waiting for one. */
@NullMarked
package org.fabric.core.async.receive;

import org.jspecify.annotations.NullMarked;
