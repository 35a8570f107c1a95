/** Applications on a plain class path. They compile against the API alone. */
@NullMarked
package org.fabric.examples.plain;

import org.jspecify.annotations.NullMarked;
