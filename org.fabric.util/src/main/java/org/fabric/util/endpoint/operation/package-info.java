/** What all operations share: their pool, the index that finds them, and how their ends are reported. */
@NullMarked
package org.fabric.util.endpoint.operation;

import org.jspecify.annotations.NullMarked;
