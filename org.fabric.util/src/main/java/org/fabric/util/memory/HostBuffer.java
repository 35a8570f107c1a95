package org.fabric.util.memory;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.VarHandle;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.Objects;
import org.fabric.api.Buffer;
import org.fabric.api.FabricException;
import org.fabric.api.Span;
import org.fabric.util.hmem.DeviceRange;
import org.fabric.util.libc.MemoryMap;
import org.fabric.util.libc.Pages;
import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Buffer} that operations hold. A {@link ByteBuffer} holds less than 2 GiB, so larger memory is seen
 * through several windows. Each reaches a word into the next, so that no number straddles two. One that stands in for
 * device memory has no address and only an empty window, and a {@link Payload} makes its copies.
 */
public final class HostBuffer extends BufferLifecycle implements Buffer, UserMemory {
    private static final int WINDOW_BITS = 30;
    static final long WINDOW = 1L << WINDOW_BITS;

    /** Asking the kernel what is behind a buffer means reading a file, which only a busy buffer repays. */
    static final int BYTES_BEFORE_VETTING = 256 << 20;

    private final ByteBuffer[] windows;
    private final ByteBuffer first;

    /** The first window again, for {@link WordCopy}, if it is direct and writable. */
    final @Nullable LongBuffer words;

    /** Makes views that straddle windows. An array of one window needs none. */
    private final @Nullable WindowSource source;

    private final long size;

    /** Its size, or -1 if it is read-only, so that one comparison checks both. */
    private final long writableSize;

    private final long address;
    private final boolean readOnly;
    private final @Nullable SharedPages shared;
    private final @Nullable Backing backing;
    private final Runnable free;

    // For addressForLibc. Threads may race for these, and then only vet it later or twice.
    private boolean suitsLibc;
    private int bytesToVetting;

    /** Makes the window of a given length at an offset. */
    interface WindowSource {
        ByteBuffer window(long offset, int length);
    }

    HostBuffer(long size, WindowSource source, @Nullable SharedPages shared, @Nullable Backing backing, Runnable free) {
        this(size, windowsOf(size, source), source, shared, backing, free);
    }

    /** Wraps an array of one window at most. A receive that allocates its memory does so for each message. */
    HostBuffer(byte[] array) {
        this(
                array.length,
                new ByteBuffer[] {ByteBuffer.wrap(array).order(ByteOrder.LITTLE_ENDIAN)},
                null,
                null,
                null,
                () -> {});
    }

    /** Stands in for device memory. */
    HostBuffer(long size, Backing.OnDevice memory, Runnable free) {
        this(size, new ByteBuffer[] {ByteBuffer.allocate(0)}, null, null, memory, free);
    }

    private HostBuffer(
            long size,
            ByteBuffer[] windows,
            @Nullable WindowSource source,
            @Nullable SharedPages shared,
            @Nullable Backing backing,
            Runnable free) {
        this.backing = backing;
        this.shared = shared;
        this.size = size;
        this.free = free;
        this.windows = windows;
        this.source = source;
        first = windows[0];
        readOnly = first.isReadOnly();
        writableSize = readOnly ? -1 : size;
        words = first.isDirect() && !readOnly ? first.asLongBuffer() : null;
        address = first.isDirect() ? Pages.addressOf(first) : 0;
        bytesToVetting = address == 0 || backing != null ? 0 : BYTES_BEFORE_VETTING;
    }

    private static ByteBuffer[] windowsOf(long size, WindowSource source) {
        ByteBuffer[] windows = new ByteBuffer[(int) (size >>> WINDOW_BITS) + 1];
        Arrays.setAll(windows, i -> source.window(i * WINDOW, (int) Math.min(WINDOW + Long.BYTES, size - i * WINDOW)));
        return windows;
    }

    /** Returns what operations hold for a buffer that has been admitted. */
    @Internal
    public static HostBuffer of(Buffer admitted) {
        return admitted instanceof HostBuffer host ? host : ((DeviceBuffer) admitted).standIn;
    }

    /** Returns the device memory that it stands in for, or null. */
    @Internal
    public @Nullable DeviceRange onDevice() {
        return backing instanceof Backing.OnDevice device ? device.range() : null;
    }

    /** Returns the address by which a network device knows the first byte, or 0 for heap memory. */
    @Internal
    public long dmaAddress() {
        return backing instanceof Backing.OnDevice device ? device.range().address() : address;
    }

    /** Returns the native address of the first byte, or 0 for memory on the heap or on a device. */
    public long address() {
        return address;
    }

    /** Returns the file behind the whole buffer, if a peer on this host can map it. */
    @Internal
    public @Nullable SharedPages shared() {
        return shared;
    }

    /** Returns an object that keeps the memory from being collected, but not this buffer. */
    @Internal
    public Object memory() {
        return windows;
    }

    /** Runs an action, in another thread, when this buffer has been collected. The action must not refer to it. */
    @Internal
    public Cleaner.Cleanable whenCollected(Runnable action) {
        return Mapping.cleaner().register(this, action);
    }

    /** Copies out. For transports: the range was checked when its operation was accepted. */
    @Override
    public void copyTo(long offset, ByteBuffer to, int index, int length) {
        if (offset + length <= WINDOW) {
            Bytes.copy(first, (int) offset, to, index, length);
        } else {
            copyAcrossWindows(offset, to, index, length, false);
        }
    }

    /** Copies in. For transports: the range was checked when its operation was accepted. */
    @Override
    public void copyFrom(long offset, ByteBuffer from, int index, int length) {
        if (offset + length <= WINDOW) {
            Bytes.copy(from, index, first, (int) offset, length);
        } else {
            copyAcrossWindows(offset, from, index, length, true);
        }
    }

    /** Spares memory that the library has allocated its vetting. */
    HostBuffer trusted() {
        bytesToVetting = 0;
        suitsLibc = true;
        return this;
    }

    /** The kernel must be asked, as a direct buffer that native code has made can show a file without Java knowing. */
    @Internal
    @Override
    public void countMoved(long bytes) {
        int left = bytesToVetting;
        if (left > bytes) {
            bytesToVetting = left - (int) bytes;
        } else if (left > 0) {
            bytesToVetting = 0;
            suitsLibc = MemoryMap.isAnonymous(address, size);
        }
    }

    @Internal
    @Override
    public long addressForLibc(long offset, int length, boolean write) {
        return suitsLibc ? address + Objects.checkFromIndexSize(offset, length, write ? writableSize : size) : 0;
    }

    /** Returns whether its memory can vanish while it is open, so that copies must go through {@link #copyGuarded}. */
    boolean canVanish() {
        return backing != null;
    }

    /** Returns whether it is in a mapped file, so that a plain copy could fault without an exception. */
    @Internal
    public boolean isFile() {
        return backing != null && backing.isFile();
    }

    /** Returns whether it is in a mapped file or on a device, so that only a {@link Payload} may copy it. */
    @Internal
    public boolean needsOperation() {
        return backing != null && backing.needsOperation();
    }

    /** Copies in or out. Returns null, or why that failed; the domains that use the buffer then look into it. */
    @Nullable
    String copyGuarded(long offset, ByteBuffer other, int index, int length, boolean in) {
        String damage = GuardedCopy.copy(this, requireNonNull(backing), offset, other, index, length, in);
        if (damage != null) {
            alertUsers();
        }
        return damage;
    }

    /** Returns why a range has vanished, or null if it is there. */
    @Nullable
    String damage(long offset, long length) {
        return backing == null || length == 0 ? null : backing.damage(this, offset + length);
    }

    private void copyAcrossWindows(long offset, ByteBuffer other, int index, int length, boolean in) {
        int done = 0;
        while (done < length) {
            long at = offset + done;
            int part = (int) Math.min(length - done, WINDOW - index(at));
            if (in) {
                Bytes.copy(other, index + done, window(at), index(at), part);
            } else {
                Bytes.copy(window(at), index(at), other, index + done, part);
            }
            done += part;
        }
    }

    @Override
    public long size() {
        return size;
    }

    @Override
    public boolean isDirect() {
        return first.isDirect() || onDevice() != null;
    }

    @Override
    public boolean isReadOnly() {
        return readOnly;
    }

    @Override
    public byte getByte(long offset) {
        checkAccess(offset, Byte.BYTES, false);
        return (byte) unlessClosed(window(offset).get(index(offset)));
    }

    @Override
    public void putByte(long offset, byte value) {
        checkAccess(offset, Byte.BYTES, true);
        window(offset).put(index(offset), value);
    }

    @Override
    public short getShort(long offset) {
        checkAccess(offset, Short.BYTES, false);
        return (short) unlessClosed(window(offset).getShort(index(offset)));
    }

    @Override
    public void putShort(long offset, short value) {
        checkAccess(offset, Short.BYTES, true);
        window(offset).putShort(index(offset), value);
    }

    @Override
    public int getInt(long offset) {
        checkAccess(offset, Integer.BYTES, false);
        return (int) unlessClosed(Bytes.getInt(window(offset), index(offset)));
    }

    @Override
    public void putInt(long offset, int value) {
        checkAccess(offset, Integer.BYTES, true);
        try {
            Bytes.putInt(window(offset), index(offset), value);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public long getLong(long offset) {
        checkAccess(offset, Long.BYTES, false);
        return unlessClosed(Bytes.getLong(window(offset), index(offset)));
    }

    @Override
    public void putLong(long offset, long value) {
        checkAccess(offset, Long.BYTES, true);
        try {
            Bytes.putLong(window(offset), index(offset), value);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public void get(long offset, byte[] target, int targetOffset, int length) {
        Span.check(targetOffset, length, target.length);
        checkAccess(offset, length, false);
        if (offset + length <= WINDOW) {
            first.get((int) offset, target, targetOffset, length);
        } else {
            copyAcrossWindows(offset, ByteBuffer.wrap(target), targetOffset, length, false);
        }
        unlessClosed(0);
    }

    @Override
    public void put(long offset, byte[] source, int sourceOffset, int length) {
        Span.check(sourceOffset, length, source.length);
        checkAccess(offset, length, true);
        if (offset + length <= WINDOW) {
            first.put((int) offset, source, sourceOffset, length);
        } else {
            copyAcrossWindows(offset, ByteBuffer.wrap(source), sourceOffset, length, true);
        }
    }

    @Override
    public void get(long offset, ByteBuffer target) {
        checkAccess(offset, target.remaining(), false);
        copyTo(offset, target, target.position(), target.remaining());
        unlessClosed(0);
        target.position(target.limit());
    }

    @Override
    public void put(long offset, ByteBuffer source) {
        checkAccess(offset, source.remaining(), true);
        copyFrom(offset, source, source.position(), source.remaining());
        source.position(source.limit());
    }

    /** A slice keeps its window reachable, and with that the addresses stay mapped; see {@link Mapping}. */
    @Override
    public ByteBuffer asByteBuffer(long offset, long length) {
        checkAccess(offset, length, false);
        if (length > Integer.MAX_VALUE) {
            throw FabricException.invalid("a byte buffer holds less than 2 GiB, and cannot show %d bytes", length);
        }
        try {
            return index(offset) + length <= window(offset).capacity()
                    ? window(offset).slice(index(offset), (int) length)
                    : requireNonNull(source).window(offset, (int) length).slice();
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public void close() {
        closeOnce(user -> user.evict(this), free);
    }

    @Override
    public String toString() {
        return (onDevice() != null ? "device" : isDirect() ? "direct" : "heap") + " buffer of " + size + " bytes";
    }

    ByteBuffer window(long offset) {
        return windows[(int) (offset >>> WINDOW_BITS)];
    }

    static int index(long offset) {
        return (int) (offset & (WINDOW - 1));
    }

    void checkRange(long offset, long length, boolean write) {
        long room = (write ? writableSize : size) - offset;
        if ((offset | length | room | (room - length)) < 0) {
            Span.check(offset, length, size);
            throw FabricException.invalid("the %s is read-only", this);
        }
    }

    void checkAccess(long offset, long length, boolean write) {
        checkOpen();
        checkRange(offset, length, write);
    }

    /** A read that races with {@link #close()} may see blanked pages, and must not pass them off as data. */
    private long unlessClosed(long value) {
        VarHandle.loadLoadFence();
        checkOpen();
        return value;
    }
}
