/**
 * An EFA device as the transports use it, over libibverbs and libefa. An {@link org.fabric.prov.efa.device.Adapter} is
 * the device opened for one domain, and a {@link org.fabric.prov.efa.device.Port} is one endpoint's queue pair. The
 * domain's lock guards everything that is open.
 */
@NullMarked
package org.fabric.prov.efa.device;

import org.jspecify.annotations.NullMarked;
