/** The provider for InfiniBand and RoCE: its component, offers and settings. */
@NullMarked
package org.fabric.prov.verbs;

import org.jspecify.annotations.NullMarked;
