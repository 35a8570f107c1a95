/**
 * The efa provider on an emulated device. A process chooses its device as it starts, so every endpoint is in a child.
 */
package org.fabric.itest.efa;
