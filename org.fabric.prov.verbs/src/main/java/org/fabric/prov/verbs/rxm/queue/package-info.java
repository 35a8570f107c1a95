/** The device's queues of one link, and the flow control over them. Nothing here knows what a packet means to a transfer. */
@NullMarked
package org.fabric.prov.verbs.rxm.queue;

import org.jspecify.annotations.NullMarked;
