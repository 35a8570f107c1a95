/** Offers the tools as Gogo commands. No package of this bundle is exported. */
@NullMarked
package org.fabric.shell;

import org.jspecify.annotations.NullMarked;
