/** The counters of a reliable unconnected endpoint. */
@NullMarked
package org.fabric.prov.verbs.rxm.stats;

import org.jspecify.annotations.NullMarked;
