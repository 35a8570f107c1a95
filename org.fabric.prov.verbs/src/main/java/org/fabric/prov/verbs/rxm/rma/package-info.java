/** Reads, writes and atomics on a peer's regions, at the initiator and at the target. */
@NullMarked
package org.fabric.prov.verbs.rxm.rma;

import org.jspecify.annotations.NullMarked;
