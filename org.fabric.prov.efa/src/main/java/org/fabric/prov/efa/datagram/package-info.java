/**
 * Datagram endpoints, on UD queue pairs. A packet is the application's bytes and nothing else, as in the C provider.
 */
@NullMarked
package org.fabric.prov.efa.datagram;

import org.jspecify.annotations.NullMarked;
