package org.fabric.util.memory;

import java.io.IOException;
import java.lang.ref.Cleaner;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Semaphore;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.SharedMemory;
import org.fabric.api.Span;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;

/**
 * A sealed {@code memfd}, which others open through its creator's entry in {@code /proc}. The kernel allows that only to
 * the same user. The name is {@code PROCESS/DESCRIPTOR/LABEL}; the random label keeps a name that is stale, or from
 * another PID namespace, from reaching some other file.
 */
final class HostSharedMemory implements SharedMemory {
    private static final Pattern NAME = Pattern.compile("(\\d{1,10})/(\\d{1,10})/(fabric-shared-\\p{XDigit}{1,16})");

    /** A mapping lasts until its view is collected, and the JVM dies if a process has Linux's default of 65,530. */
    private static final int MAX_MAPPINGS = 32_768;

    private static final Semaphore MAPPINGS = new Semaphore(MAX_MAPPINGS);

    private final NativeFile file;
    private final String name;
    private final long address;
    private final ByteBuffer view;
    private boolean closed;

    /** Takes the file over, even if it throws. */
    private HostSharedMemory(NativeFile file, String name, Cleaner cleaner) {
        this.file = file;
        this.name = name;
        int size;
        try {
            size = sizeOf(file);
            address = map(file, size);
        } catch (FabricException e) {
            file.close();
            throw e;
        }
        long start = address;
        view = Pages.view(start, size);
        cleaner.register(view, () -> {
            file.close();
            Pages.unmap(start, size);
            MAPPINGS.release();
        });
    }

    static SharedMemory allocate(int size) {
        if (size <= 0) {
            throw FabricException.invalid("cannot share %d bytes", size);
        }
        if (!Pages.OVERCOMMITS) {
            throw new FabricException(
                    ErrorCode.NOT_SUPPORTED,
                    "vm.overcommit_memory is 2 or unreadable, so a first touch of shared memory could fault");
        }
        Cleaner cleaner = Mapping.cleaner();
        String label = "fabric-shared-" + Long.toHexString(Libc.random());
        NativeFile file = NativeFile.sealedMemory(label, size, 1);
        return new HostSharedMemory(
                file, ProcessHandle.current().pid() + "/" + file.descriptor() + "/" + label, cleaner);
    }

    static SharedMemory attach(String name) {
        Matcher parts = NAME.matcher(name);
        if (!parts.matches()) {
            throw FabricException.invalid("'%.80s' is not the name of shared memory", name);
        }
        Cleaner cleaner = Mapping.cleaner();
        String label = parts.group(3);
        Path theirs = Path.of("/proc", parts.group(1), "fd", parts.group(2));
        NativeFile file = hasLabel(theirs, label) ? NativeFile.open(theirs) : null;
        // The creator may have reused the descriptor between the look and the open.
        if (file != null && hasLabel(Path.of("/proc/self/fd/" + file.descriptor()), label)) {
            SharedMemory memory = new HostSharedMemory(file, name, cleaner);
            memory.withdrawName();
            return memory;
        }
        if (file != null) {
            file.close();
        }
        throw new FabricException(
                ErrorCode.NOT_FOUND,
                "cannot attach to " + name + ": it was withdrawn, or is of another user or PID namespace");
    }

    private static boolean hasLabel(Path descriptor, String label) {
        try {
            return Files.readSymbolicLink(descriptor).toString().equals("/memfd:" + label + " (deleted)");
        } catch (IOException e) {
            return false;
        }
    }

    private static int sizeOf(NativeFile file) {
        if (!file.cannotFault() || file.size() > Integer.MAX_VALUE) {
            throw FabricException.invalid("%s was not made by allocateShared", file);
        }
        return (int) file.size();
    }

    private static long map(NativeFile file, int size) {
        if (!MAPPINGS.tryAcquire()) {
            throw new FabricException(
                    ErrorCode.NO_MEMORY, MAX_MAPPINGS + " pieces of shared memory are open, or not yet collected");
        }
        try {
            return Pages.map(file, 0, size);
        } catch (FabricException e) {
            MAPPINGS.release();
            throw e;
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public ByteBuffer bytes() {
        return view.duplicate().order(ByteOrder.LITTLE_ENDIAN);
    }

    @Override
    public synchronized void withdrawName() {
        file.close();
    }

    @Override
    public synchronized void discard(int offset, int length) {
        Span.check(offset, length, view.capacity());
        if ((offset | length) % Pages.ALIGNMENT != 0) {
            throw FabricException.invalid("%d bytes at offset %d are not whole blocks of 64 KiB", length, offset);
        }
        if (!closed) {
            Pages.discardShared(address + offset, length);
        }
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            file.close();
            Pages.blank(address, view.capacity());
        }
    }
}
