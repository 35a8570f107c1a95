package org.fabric.group.collective;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.fabric.api.Buffers;
import org.fabric.api.Datatype;
import org.fabric.api.FabricException;
import org.fabric.api.SharedMemory;
import org.fabric.group.memory.Elements;
import org.fabric.group.transport.Communicator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives the ranks of a group on shm some memory in common. Rank 0 allocates it, and the others attach. */
final class SharedSegment {
    private static final Logger LOG = LoggerFactory.getLogger(SharedSegment.class);

    /** The name travels padded with zeros, and is empty if rank 0 has no memory to offer. */
    private static final int NAME_BYTES = 256;

    private SharedSegment() {}

    /** Returns the zeroed memory at every rank, or null at every rank. All ranks must call it at the same point. */
    static @Nullable SharedMemory open(Communicator communicator, Agreement agreement, long bytes) {
        if (!communicator.transport().conditions().inSharedMemory()
                || communicator.members().size() == 1
                || !agreement.carries(NAME_BYTES)
                || bytes > Integer.MAX_VALUE) {
            return null;
        }
        Buffers buffers = communicator.transport().domain().buffers();
        boolean creates = communicator.members().self() == 0;
        SharedMemory memory = creates ? allocate(buffers, (int) bytes) : null;
        boolean everywhere = false;
        try {
            String name = broadcast(agreement, memory == null ? "" : memory.name());
            if (!creates && !name.isEmpty()) {
                memory = attach(buffers, name);
            }
            everywhere = agreement.holdsAtAllRanks(memory != null);
            return everywhere ? memory : null;
        } finally {
            if (memory != null && everywhere) {
                memory.withdrawName();
            } else if (memory != null) {
                memory.close();
            }
        }
    }

    /** Returns the one name that is not empty, if there is one. */
    private static String broadcast(Agreement agreement, String name) {
        byte[] text = Arrays.copyOf(name.getBytes(StandardCharsets.UTF_8), NAME_BYTES);
        Elements padded = Elements.ofArray(text, Datatype.INT8, NAME_BYTES);
        Elements.copy(agreement.assemble(Call.BARRIER.signature(), 0, padded, 0, NAME_BYTES), 0, padded, 0, NAME_BYTES);
        return new String(text, StandardCharsets.UTF_8).replace("\0", "");
    }

    private static @Nullable SharedMemory allocate(Buffers buffers, int bytes) {
        try {
            return buffers.allocateShared(bytes);
        } catch (FabricException e) {
            LOG.debug("The group uses only messages, as rank 0 cannot share memory", e);
            return null;
        }
    }

    private static @Nullable SharedMemory attach(Buffers buffers, String name) {
        try {
            return buffers.attach(name);
        } catch (FabricException e) {
            LOG.debug("The group uses only messages, as this rank cannot attach to its memory", e);
            return null;
        }
    }
}
