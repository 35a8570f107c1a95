package org.fabric.core.async.rpc;

import java.util.function.IntConsumer;
import org.fabric.api.Buffer;
import org.jspecify.annotations.Nullable;

/** The endpoint's copy of a payload. It counts its users: whoever made it, and each frame or stream that sends from it. */
final class Body {
    final Buffer buffer;
    final long offset;
    final int length;

    private final @Nullable BodyPool pool;
    private @Nullable IntConsumer refund;
    private int users = 1;

    /** Takes the pool that has lent the memory, if one has. */
    Body(Buffer buffer, long offset, int length, @Nullable BodyPool pool) {
        this.buffer = buffer;
        this.offset = offset;
        this.length = length;
        this.pool = pool;
    }

    /** Sets whom to tell its length when its last user has gone. */
    void refundTo(IntConsumer creditor) {
        refund = creditor;
    }

    Body retain() {
        users++;
        return this;
    }

    boolean isShared() {
        return users > 1;
    }

    void release() {
        if (--users > 0) {
            return;
        }
        if (pool != null) {
            pool.takeBack(offset, length);
        }
        if (refund != null) {
            refund.accept(length);
        }
    }
}
