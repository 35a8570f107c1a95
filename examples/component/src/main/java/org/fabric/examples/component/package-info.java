/** A Declarative Services application. */
@NullMarked
package org.fabric.examples.component;

import org.jspecify.annotations.NullMarked;
