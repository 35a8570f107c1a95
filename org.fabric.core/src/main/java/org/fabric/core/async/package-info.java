/** The {@link org.fabric.api.AsyncEndpoint}, built on the public API alone. */
@NullMarked
package org.fabric.core.async;

import org.jspecify.annotations.NullMarked;
