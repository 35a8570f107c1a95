/** The three protocols for messages: eager (one packet), segmented (several), and rendezvous (read by the receiver). */
@NullMarked
package org.fabric.prov.verbs.rxm.message;

import org.jspecify.annotations.NullMarked;
