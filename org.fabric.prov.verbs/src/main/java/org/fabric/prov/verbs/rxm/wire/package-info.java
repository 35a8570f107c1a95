/** The bytes of libfabric's ofi_rxm protocol, and of the extension that two of our endpoints add to it. */
@NullMarked
package org.fabric.prov.verbs.rxm.wire;

import org.jspecify.annotations.NullMarked;
