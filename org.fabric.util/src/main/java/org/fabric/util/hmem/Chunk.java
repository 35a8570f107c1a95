package org.fabric.util.hmem;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.util.hmem.AsyncCopy.Direction;
import org.fabric.util.libc.Pages;
import org.jspecify.annotations.Nullable;

/** A piece of host memory that stands for some bytes of device memory, with the copy between the two. */
final class Chunk {
    final long address;
    final ByteBuffer bytes;

    /** The pipeline that has borrowed it. */
    @Nullable
    Pipeline owner;

    // The device memory that it stands for, and where that lies in its owner's payload.
    @Nullable
    DeviceRange range;

    long offset;
    long position;
    int length;

    private final AsyncCopy copy;

    Chunk(StreamPool streams, long address, int size) {
        this.address = address;
        bytes = Pages.view(address, size);
        copy = new AsyncCopy(streams);
    }

    Chunk standFor(DeviceRange newRange, long newOffset, long newPosition, int newLength) {
        range = newRange;
        offset = newOffset;
        position = newPosition;
        length = newLength;
        return this;
    }

    long end() {
        return position + length;
    }

    boolean covers(long wanted) {
        return wanted >= position && wanted < end();
    }

    boolean overlaps(Chunk other) {
        return position < other.end() && other.position < end();
    }

    void startDownload() {
        DeviceRange device = requireNonNull(range);
        copy.start(Direction.TO_HOST, device.device(), address, device.address() + offset, length);
    }

    void startUpload() {
        DeviceRange device = requireNonNull(range);
        copy.start(Direction.TO_DEVICE, device.device(), device.address() + offset, address, length);
    }

    void await() {
        copy.await();
    }

    /** Copies any number of bytes by way of this chunk, and waits for that. */
    void copyNow(DeviceRange device, long start, ByteBuffer other, int index, int count, boolean in) {
        for (int done = 0; done < count; done += length) {
            standFor(device, start + done, 0, Math.min(count - done, bytes.capacity()));
            if (in) {
                bytes.put(0, other, index + done, length);
                startUpload();
                await();
            } else {
                startDownload();
                await();
                other.put(index + done, bytes, 0, length);
            }
        }
    }
}
