/** The link to one peer: how it is connected, watched and ended, and how its queues meet the protocols. */
@NullMarked
package org.fabric.prov.verbs.rxm.link;

import org.jspecify.annotations.NullMarked;
