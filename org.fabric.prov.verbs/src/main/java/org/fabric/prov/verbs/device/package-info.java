/**
 * An InfiniBand or RoCE device as the transports use it: connections, queue pairs, completions and registered memory.
 * The domain's lock guards all of it. Posting and polling allocate nothing.
 */
@NullMarked
package org.fabric.prov.verbs.device;

import org.jspecify.annotations.NullMarked;
