/**
 * An EFA device as the transports use it. An {@link org.fabric.prov.efa.device.Adapter} is the device opened for one
 * domain, and an {@link org.fabric.prov.efa.device.EfaQueuePair} is one endpoint's queue pair. Both are interfaces, so
 * that the protocol can be tested without a device; the classes here implement them with libibverbs and libefa.
 *
 * <p>The domain's lock guards everything that is open.
 */
@NullMarked
package org.fabric.prov.efa.device;

import org.jspecify.annotations.NullMarked;
