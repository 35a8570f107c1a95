package org.fabric.util.memory;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.FabricException;
import org.fabric.util.libc.NativeAccess;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.progress.Internal;

/**
 * Makes buffers in the host's memory. They hold no class of a provider, so keeping one does not keep a bundle loaded.
 */
@Internal
public final class HostBuffers implements Buffers {
    /** The one instance. */
    public static final Buffers INSTANCE = new HostBuffers();

    private HostBuffers() {}

    /**
     * Links the C library and starts the thread that frees dropped buffers. Neither survives a lack of descriptors or
     * memory well, so a provider calls this before it makes an offer.
     */
    public static void prepare() {
        NativeAccess.require();
        Mapping.cleaner();
    }

    @Override
    public Buffer allocate(long size) {
        if (size < 0) {
            throw FabricException.invalid("cannot allocate %d bytes", size);
        }
        return size == 0 ? empty() : Mapping.allocate(size);
    }

    @Override
    public Buffer wrap(ByteBuffer bytes) {
        ByteBuffer range = bytes.slice();
        return new HostBuffer(
                range.capacity(),
                (offset, length) -> range.slice((int) offset, length).order(ByteOrder.LITTLE_ENDIAN),
                null,
                () -> {});
    }

    @Override
    public Buffer map(Path path, long offset, long size) {
        try (NativeFile file = NativeFile.open(path)) {
            long fileSize = file.size();
            if ((offset | size) < 0 || size > fileSize - offset) {
                throw FabricException.invalid(
                        "cannot map %d bytes at offset %d of %s, which has %d", size, offset, path, fileSize);
            }
            return size == 0 ? empty() : Mapping.map(file, offset, size);
        }
    }

    private Buffer empty() {
        return wrap(ByteBuffer.allocateDirect(0));
    }
}
