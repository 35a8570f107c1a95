package org.fabric.itest.conformance;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;

/** The ways to get a {@link Buffer}. */
enum Memory {
    HEAP,
    DIRECT,
    ALLOCATED,
    MAPPED;

    Buffer make(Buffers buffers, long size) {
        return switch (this) {
            case HEAP -> buffers.wrap(new byte[Math.toIntExact(size)]);
            case DIRECT -> buffers.wrap(ByteBuffer.allocateDirect(Math.toIntExact(size)));
            case ALLOCATED -> buffers.allocate(size);
            case MAPPED -> mapSparseFile(buffers, size);
        };
    }

    private static Buffer mapSparseFile(Buffers buffers, long size) {
        try {
            Path path = Files.createTempFile("fabric-conformance", null);
            try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
                file.setLength(size);
                return buffers.map(path, 0, size);
            } finally {
                Files.delete(path);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
