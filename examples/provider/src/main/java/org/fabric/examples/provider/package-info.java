/** A provider as a third party would write it, on the toolkit. */
@NullMarked
package org.fabric.examples.provider;

import org.jspecify.annotations.NullMarked;
