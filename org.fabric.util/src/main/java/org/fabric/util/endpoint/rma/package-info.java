/** The reads, writes and atomics that peers make on this endpoint's regions. */
@NullMarked
package org.fabric.util.endpoint.rma;

import org.jspecify.annotations.NullMarked;
