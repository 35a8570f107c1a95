/** What happens when peers die, stall or flood, when resources run out, and at scale. See docs/testing.md. */
package org.fabric.itest.faults;
