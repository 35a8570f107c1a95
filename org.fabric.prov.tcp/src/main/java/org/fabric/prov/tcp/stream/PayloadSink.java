package org.fabric.prov.tcp.stream;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Reasons;
import org.jspecify.annotations.Nullable;

/** Where a payload goes as it arrives piece by piece. */
public interface PayloadSink {
    /** Returns the memory to fill, which may change or go away between calls. Bytes beyond its end are dropped. */
    @Nullable
    Payload memory();

    /** Takes the next bytes while there is no memory, and returns how many. The reader stalls on the rest. */
    default int keep(ByteBuffer bytes, int index, int count) {
        return count;
    }

    /** Hears that the last byte has arrived. */
    void finish();

    /** Hears that the sender has cut the payload short, for one of the {@link Reasons}. */
    void cut(int reason);
}
