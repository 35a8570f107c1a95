/** Posts operations in order, retries those that the endpoint refuses, and bounds how many are unfinished. */
@NullMarked
package org.fabric.core.async.schedule;

import org.jspecify.annotations.NullMarked;
