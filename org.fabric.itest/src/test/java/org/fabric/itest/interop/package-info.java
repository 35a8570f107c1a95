/** What any provider's tests need to talk to programs on the C libfabric. The programs are in {@code rigs/c-peer}. */
package org.fabric.itest.interop;
