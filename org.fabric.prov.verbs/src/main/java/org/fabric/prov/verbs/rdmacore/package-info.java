/** The interfaces of package {@code device}, implemented with libibverbs and librdmacm. All native calls are here. */
@NullMarked
package org.fabric.prov.verbs.rdmacore;

import org.jspecify.annotations.NullMarked;
