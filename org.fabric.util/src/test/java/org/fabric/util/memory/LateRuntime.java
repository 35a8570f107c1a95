package org.fabric.util.memory;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.UUID;
import org.fabric.api.DeviceRuntime;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Pages;

/** A device whose memory is arrays at made-up addresses, and whose copies land only when they are awaited. */
final class LateRuntime implements DeviceRuntime {
    final List<Runnable> stopActions = new ArrayList<>();
    int copies;
    int running;
    int mostRunning;

    /** The number of the copy that fails. */
    int failingCopy = -1;

    private final NavigableMap<Long, byte[]> memory = new TreeMap<>();
    private long next = 1L << 60;

    /** Returns what is on the device now. */
    byte[] bytesAt(long base) {
        return memory.get(base);
    }

    int allocations() {
        return memory.size();
    }

    @Override
    public String name() {
        return "LATE";
    }

    @Override
    public List<UUID> devices() {
        return List.of(new UUID(1, 1));
    }

    @Override
    public long allocate(int device, long size) {
        next += 1L << 32;
        memory.put(next, new byte[(int) size]);
        return next;
    }

    @Override
    public void free(int device, long address) {
        assertThat(memory.remove(address)).isNotNull();
    }

    @Override
    public Allocation allocationAt(long address, long length) {
        long base = memory.floorKey(address);
        return new Allocation(0, base, memory.get(base).length, base, false);
    }

    @Override
    public long allocationIdAt(long address) {
        return allocationAt(address).id();
    }

    @Override
    public CopyStream openStream(int device) {
        return new Stream();
    }

    @Override
    public void onStop(Runnable action) {
        stopActions.add(action);
    }

    @Override
    public void synchronizeCopies(Allocation allocation) {}

    @Override
    public void pin(int device, long hostAddress, long length) {}

    @Override
    public void unpin(int device, long hostAddress) {}

    @Override
    public byte[] exportHandle(Allocation allocation) {
        throw new UnsupportedOperationException();
    }

    @Override
    public long openHandle(int device, byte[] handle) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void closeHandle(int device, long address) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int exportDmabuf(int device, long address, long length) {
        throw new UnsupportedOperationException();
    }

    private final class Stream implements CopyStream {
        private Runnable pending;

        @Override
        public void copyToDevice(long to, long from, long length) {
            long base = memory.floorKey(to);
            start(() -> Pages.view(from, (int) length).get(memory.get(base), (int) (to - base), (int) length));
        }

        @Override
        public void copyToHost(long to, long from, long length) {
            long base = memory.floorKey(from);
            start(() -> Pages.view(to, (int) length).put(memory.get(base), (int) (from - base), (int) length));
        }

        @Override
        public void copyOnDevice(long to, long from, long length) {
            throw new UnsupportedOperationException();
        }

        @Override
        public boolean isIdle() {
            return pending == null;
        }

        @Override
        public void await() {
            Runnable copy = pending;
            pending = null;
            running--;
            copy.run();
        }

        @Override
        public void close() {
            assertThat(pending).isNull();
        }

        private void start(Runnable copy) {
            assertThat(pending).isNull();
            mostRunning = Math.max(mostRunning, ++running);
            pending = copies++ != failingCopy
                    ? copy
                    : () -> {
                        throw new FabricException(ErrorCode.IO_ERROR, "LATE: the copy failed");
                    };
        }
    }
}
