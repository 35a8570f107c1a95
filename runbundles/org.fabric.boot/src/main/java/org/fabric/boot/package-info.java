/** Code on the launcher's own class path, which runs even if no bundle can. */
@NullMarked
package org.fabric.boot;

import org.jspecify.annotations.NullMarked;
