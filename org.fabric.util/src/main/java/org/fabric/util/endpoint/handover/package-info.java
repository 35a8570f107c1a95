/** Moving a source's traffic from a peer provider's transport to the owner's. */
@NullMarked
package org.fabric.util.endpoint.handover;

import org.jspecify.annotations.NullMarked;
