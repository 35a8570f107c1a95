package org.fabric.itest.efa;

import java.util.Locale;

/** What RDMA a device has. Each level adds to the one before. */
enum Level {
    NONE,
    READ,
    WRITE,
    UNSOLICITED;

    boolean has(Level other) {
        return compareTo(other) >= 0;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
