/** The packets of the EFA RDM protocol, version 4, as libfabric 2.6 sends them. All numbers are little-endian. */
@NullMarked
package org.fabric.prov.efa.wire;

import org.jspecify.annotations.NullMarked;
