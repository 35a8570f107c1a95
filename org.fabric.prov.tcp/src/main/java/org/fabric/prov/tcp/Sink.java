package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/** Where a payload goes as it arrives. */
interface Sink {
    /** Takes a payload that nobody wants. */
    Sink NOWHERE = new Sink() {
        @Override
        public @Nullable Payload memory() {
            return null;
        }

        @Override
        public void finish() {}

        @Override
        public void cut() {}
    };

    /** Returns the memory to fill, which may go away between calls. Bytes beyond its end are dropped. */
    @Nullable
    Payload memory();

    /** Takes the next bytes while there is no memory, and returns how many. The reader stalls on the rest. */
    default int keep(ByteBuffer bytes, int index, int count) {
        return count;
    }

    /** Hears that the last byte has come. */
    void finish();

    /** Hears that the sender has cut the payload short. */
    void cut();
}
