/** Datagram endpoints, each a UD queue pair. */
@NullMarked
package org.fabric.prov.verbs.datagram;

import org.jspecify.annotations.NullMarked;
