/** What a tool needs to work with a second process: starting it, a control socket, and an endpoint. */
@NullMarked
package org.fabric.shell.pair;

import org.jspecify.annotations.NullMarked;
