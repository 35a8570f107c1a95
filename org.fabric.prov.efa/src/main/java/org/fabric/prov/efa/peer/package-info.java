/**
 * What is known of one peer: its address, what it can do, and the state of the link to it.
 */
@NullMarked
package org.fabric.prov.efa.peer;

import org.jspecify.annotations.NullMarked;
