package org.fabric.prov.verbs.connect;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;

/**
 * The bytes that travel with a request, an acceptance or a rejection. The kernel pads them, so libfabric counts them:
 *
 * <pre>
 * | u8 length | that many bytes | padding |
 * </pre>
 */
public final class PrivateData {
    /** The room in a request, which is less than that in an acceptance or a rejection. */
    public static final int MAX_BYTES = 55;

    private PrivateData() {}

    static byte[] frame(byte[] data) {
        if (data.length > MAX_BYTES) {
            throw FabricException.invalid("%d bytes of private data are more than %d", data.length, MAX_BYTES);
        }
        return ByteBuffer.allocate(1 + data.length)
                .put((byte) data.length)
                .put(data)
                .array();
    }

    /** Returns the data of a peer's frame, or null if that claims more bytes than it has. */
    static byte @Nullable [] unframe(byte[] frame) {
        if (frame.length == 0) {
            return frame;
        }
        int length = Byte.toUnsignedInt(frame[0]);
        return length < frame.length ? Arrays.copyOfRange(frame, 1, 1 + length) : null;
    }
}
