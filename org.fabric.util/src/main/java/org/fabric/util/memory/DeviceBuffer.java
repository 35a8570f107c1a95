package org.fabric.util.memory;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicBoolean;
import org.fabric.api.Buffer;
import org.fabric.api.FabricException;
import org.fabric.api.Span;
import org.fabric.util.hmem.DeviceMemory;
import org.fabric.util.hmem.DeviceRange;

/**
 * Device memory as the application holds it. Operations hold its {@link #standIn}, a {@link HostBuffer} with no address
 * and no window. So the paths of host memory never ask what kind a buffer is, and none of them can touch this one.
 */
final class DeviceBuffer implements Buffer {
    final HostBuffer standIn;
    final DeviceRange range;

    /** Takes the range over. */
    DeviceBuffer(DeviceMemory memory, DeviceRange range, long size) {
        this.range = range;
        Release release = new Release(range);
        standIn = new HostBuffer(size, new Backing.OnDevice(range), release::onClose);
        standIn.whenCollected(release);
        memory.closeOnStop(standIn);
    }

    @Override
    public long size() {
        return standIn.size();
    }

    @Override
    public boolean isDirect() {
        return true;
    }

    @Override
    public boolean isReadOnly() {
        return false;
    }

    @Override
    public boolean isDevice() {
        return true;
    }

    @Override
    public int device() {
        return range.device();
    }

    @Override
    public long deviceAddress() {
        standIn.checkAccess(0, 0, false);
        return range.address();
    }

    @Override
    public byte getByte(long offset) {
        return read(offset, Byte.BYTES).get(0);
    }

    @Override
    public void putByte(long offset, byte value) {
        put(offset, number(Byte.BYTES).put(0, value));
    }

    @Override
    public short getShort(long offset) {
        return read(offset, Short.BYTES).getShort(0);
    }

    @Override
    public void putShort(long offset, short value) {
        put(offset, number(Short.BYTES).putShort(0, value));
    }

    @Override
    public int getInt(long offset) {
        return read(offset, Integer.BYTES).getInt(0);
    }

    @Override
    public void putInt(long offset, int value) {
        put(offset, number(Integer.BYTES).putInt(0, value));
    }

    @Override
    public long getLong(long offset) {
        return read(offset, Long.BYTES).getLong(0);
    }

    @Override
    public void putLong(long offset, long value) {
        put(offset, number(Long.BYTES).putLong(0, value));
    }

    @Override
    public void get(long offset, byte[] target, int targetOffset, int length) {
        Span.check(targetOffset, length, target.length);
        get(offset, ByteBuffer.wrap(target, targetOffset, length));
    }

    @Override
    public void put(long offset, byte[] source, int sourceOffset, int length) {
        Span.check(sourceOffset, length, source.length);
        put(offset, ByteBuffer.wrap(source, sourceOffset, length));
    }

    @Override
    public void get(long offset, ByteBuffer target) {
        standIn.checkAccess(offset, target.remaining(), false);
        try {
            range.read(offset, target, target.position(), target.remaining());
        } finally {
            Reference.reachabilityFence(this);
        }
        target.position(target.limit());
    }

    @Override
    public void put(long offset, ByteBuffer source) {
        standIn.checkAccess(offset, source.remaining(), true);
        try {
            range.write(offset, source, source.position(), source.remaining());
        } finally {
            Reference.reachabilityFence(this);
        }
        source.position(source.limit());
    }

    @Override
    public ByteBuffer asByteBuffer(long offset, long length) {
        throw FabricException.invalid(
                "the processor cannot touch the %s, so that has no view; copy its bytes with get and put", this);
    }

    @Override
    public void close() {
        standIn.close();
    }

    @Override
    public String toString() {
        return standIn.toString();
    }

    private ByteBuffer read(long offset, int length) {
        ByteBuffer bytes = number(length);
        get(offset, bytes);
        return bytes;
    }

    private static ByteBuffer number(int length) {
        return ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Releases the range once, at the buffer's close or else after its collection. */
    private static final class Release implements Runnable {
        private final DeviceRange range;
        private final AtomicBoolean done = new AtomicBoolean();

        Release(DeviceRange range) {
            this.range = range;
        }

        @Override
        public void run() {
            release(false);
        }

        void onClose() {
            release(true);
        }

        private void release(boolean closed) {
            if (done.compareAndSet(false, true)) {
                range.release(closed);
            }
        }
    }
}
