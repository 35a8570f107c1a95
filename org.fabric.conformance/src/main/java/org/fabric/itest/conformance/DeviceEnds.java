package org.fabric.itest.conformance;

/** Which sides of a {@link Pair} have device memory in place of the host's direct and allocated memory. */
enum DeviceEnds {
    NEAR,
    FAR,
    BOTH;

    boolean includes(boolean near) {
        return this == BOTH || near == (this == NEAR);
    }
}
