/** What only tcp has: its wire format, its sockets, and libfabric as its peer. See docs/tcp.md. */
package org.fabric.itest.tcp;
