/** Receives and unexpected messages, and how they meet. */
@NullMarked
package org.fabric.util.endpoint.receive;

import org.jspecify.annotations.NullMarked;
