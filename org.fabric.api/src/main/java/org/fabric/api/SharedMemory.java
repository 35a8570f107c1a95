package org.fabric.api;

import java.nio.ByteBuffer;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Memory that several processes of one user on one host read and write directly; see {@link Buffers#allocateShared}. A
 * page takes memory only once it is touched, and the memory lasts until the last process has closed it or ended. No
 * process can resize it, so none can make another's access fault.
 */
@ProviderType
public interface SharedMemory extends AutoCloseable {
    /** Returns the text by which another process {@linkplain Buffers#attach attaches} to it. */
    String name();

    /** Returns a direct, little-endian, page-aligned view of all of it. After a close, it shows private zeros. */
    ByteBuffer bytes();

    /** Lets no further process attach, which frees the descriptor that the name costs its creator. */
    void withdrawName();

    /**
     * Frees the pages of a range, which then reads as zeros in every process.
     *
     * @throws FabricException unless the range is inside the memory, and both numbers are multiples of 64 KiB
     */
    void discard(int offset, int length);

    /** Withdraws the name, and ends this process's use of the memory. */
    @Override
    void close();
}
