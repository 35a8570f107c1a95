/**
 * Packets that wait on the Java heap, and the limits on them.
 */
@NullMarked
package org.fabric.prov.efa.heap;

import org.jspecify.annotations.NullMarked;
