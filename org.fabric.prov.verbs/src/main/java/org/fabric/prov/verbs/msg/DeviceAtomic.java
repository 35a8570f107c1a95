package org.fabric.prov.verbs.msg;

import org.fabric.api.AtomicOp;
import org.fabric.api.CompareOp;
import org.fabric.api.Datatype;
import org.fabric.util.memory.Atomic;
import org.jspecify.annotations.Nullable;

/** The atomics that a device can do, each on one aligned 64-bit integer. */
public enum DeviceAtomic {
    ADD,
    COMPARE_SWAP,
    /** An RDMA read. */
    READ,
    /** An RDMA write. */
    WRITE;

    /** Returns the way to do an atomic, or null if there is none. */
    public static @Nullable DeviceAtomic of(Atomic atomic, boolean fetches) {
        int code = atomic.operationCode();
        if (atomic.type() != Datatype.INT64 && atomic.type() != Datatype.UINT64) {
            return null;
        } else if (code == AtomicOp.SUM.code()) {
            return ADD;
        } else if (code == CompareOp.SWAP_IF_EQUAL.code()) {
            return COMPARE_SWAP;
        } else if (code == AtomicOp.READ.code()) {
            return READ;
        }
        return code == AtomicOp.WRITE.code() && !fetches ? WRITE : null;
    }
}
