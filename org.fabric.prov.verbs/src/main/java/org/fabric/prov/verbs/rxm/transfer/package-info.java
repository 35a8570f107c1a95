/** Transfers: this endpoint's halves of the exchanges with a peer that outlast the call which started them. */
@NullMarked
package org.fabric.prov.verbs.rxm.transfer;

import org.jspecify.annotations.NullMarked;
