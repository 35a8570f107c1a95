package org.fabric.util.verbs;

import java.nio.ByteBuffer;

/** A native function that creates a queue from the standard attributes: that of libibverbs, or a vendor's own. */
@FunctionalInterface
public interface QueueFactory {
    /** Returns the new object, or 0 with the cause in {@link RdmaCore#errno()}. */
    long create(long context, ByteBuffer attributes);
}
