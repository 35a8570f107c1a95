/** The endpoints that applications and transports hold. They take the lock, and call the other packages. */
@NullMarked
package org.fabric.util.endpoint.front;

import org.jspecify.annotations.NullMarked;
