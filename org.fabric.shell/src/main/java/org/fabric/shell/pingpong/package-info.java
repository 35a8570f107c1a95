/** {@code fi_pingpong}, whose control protocol and table are those of libfabric's tool. */
@NullMarked
package org.fabric.shell.pingpong;

import org.jspecify.annotations.NullMarked;
