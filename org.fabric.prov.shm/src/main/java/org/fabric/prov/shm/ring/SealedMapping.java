package org.fabric.prov.shm.ring;

import java.nio.ByteBuffer;
import java.util.Objects;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.libc.Pages;

/** The mapping of a file that {@link NativeFile#cannotFault}, which holds while the system {@link Pages#OVERCOMMITS}. */
public final class SealedMapping {
    private final long address;
    private final ByteBuffer bytes;

    private SealedMapping(long address, int size) {
        this.address = address;
        bytes = Pages.view(address, size);
    }

    /** Maps the start of a file, whose seal and size the caller has checked. */
    static SealedMapping map(NativeFile file, int size) {
        return new SealedMapping(Pages.map(file, 0, size), size);
    }

    /** Does the same for reading alone. */
    public static SealedMapping mapReadOnly(NativeFile file, int size) {
        return new SealedMapping(Pages.mapReadOnly(file, 0, size), size);
    }

    public ByteBuffer bytes() {
        return bytes;
    }

    /** Returns the address of a range, which it checks as the view would. */
    public long address(int index, int length) {
        return address + Objects.checkFromIndexSize(index, length, bytes.limit());
    }

    public void unmap() {
        // Should any code still use it, that gets an exception and not a fault.
        bytes.limit(0);
        Pages.unmap(address, bytes.capacity());
    }
}
