/**
 * What a reliable endpoint counts.
 */
@NullMarked
package org.fabric.prov.efa.stats;

import org.jspecify.annotations.NullMarked;
