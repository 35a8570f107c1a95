/** Reliable connections, made with the connection manager: listening, dialling, accepting, probing and ending them. */
@NullMarked
package org.fabric.prov.verbs.connect;

import org.jspecify.annotations.NullMarked;
