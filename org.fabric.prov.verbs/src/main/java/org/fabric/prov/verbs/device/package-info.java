/**
 * An InfiniBand or RoCE device as the rest of the provider sees it: queue pairs, registered memory, and the ids of the
 * connection manager. The interfaces follow libibverbs and librdmacm closely. Package {@code rdmacore} implements them
 * with those libraries, and the unit tests implement them in memory.
 *
 * <p>The domain's lock guards all of it. Posting and polling allocate nothing.
 */
@NullMarked
package org.fabric.prov.verbs.device;

import org.jspecify.annotations.NullMarked;
