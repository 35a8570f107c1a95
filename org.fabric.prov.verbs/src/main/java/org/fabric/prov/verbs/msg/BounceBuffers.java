package org.fabric.prov.verbs.msg;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.ProtectionDomains;
import org.fabric.prov.verbs.device.RegisteredMemory;
import org.fabric.prov.verbs.device.RemoteAccess;
import org.fabric.util.verbs.Pins;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Registered memory that stands in for the application's: for what is on the heap, cannot be pinned, or is too small to
 * be worth a registration. The connections of a protection domain share it. Its blocks come in powers of two.
 */
public final class BounceBuffers {
    /** Up to this many bytes are always copied, which costs less than finding their registration. */
    public static final int COPY_LIMIT = 1024;

    private static final Logger LOG = LoggerFactory.getLogger(BounceBuffers.class);
    private static final int SMALLEST = 64;

    /** Smaller blocks are cut from slabs of this size, and are never freed. A larger block has a slab of its own. */
    private static final int SLAB_BYTES = 64 << 10;

    /** A registration is widened to a multiple of this, so that neighbouring slices of one buffer share it. */
    private static final int PIN_STEP = 256 << 10;

    private static final long MAX_IDLE_BYTES = 32 << 20;

    /** Lends registrations of the application's own memory. */
    final Pins.Policy pinning;

    private final RegisteredMemory memory;
    private final @Nullable Block[] free = new Block[Integer.SIZE];
    private long idleBytes;
    private boolean warned;

    /** A piece of registered memory that a request can borrow. */
    static final class Block {
        final ByteBuffer bytes;
        final int index;
        final long address;
        final int key;

        private final Slab slab;
        private final int order;
        private @Nullable Block next;

        private Block(Slab slab, int chunk, int order) {
            this.slab = slab;
            this.order = order;
            bytes = slab.bytes();
            index = slab.index(chunk);
            address = slab.address(chunk);
            key = slab.localKey();
        }

        private long ownBytes() {
            return 1 << order > SLAB_BYTES ? 1 << order : 0;
        }
    }

    public BounceBuffers(ProtectionDomains domains, RemoteAccess access) {
        memory = domains.memory(access);
        pinning = new Pins.Policy(memory.registrations(), this::refused, PIN_STEP);
        domains.onShortage(this::freeLargeBlocks);
    }

    /** Lends at least this many bytes, or throws a {@link FabricException} that names the limit in the way. */
    Block take(int length) {
        int order = Integer.SIZE - Integer.numberOfLeadingZeros(Math.max(length, SMALLEST) - 1);
        if (free[order] == null) {
            grow(order);
        }
        return pop(order);
    }

    void give(Block block) {
        if (idleBytes + block.ownBytes() > MAX_IDLE_BYTES) {
            block.slab.close();
        } else {
            push(block);
        }
    }

    private void grow(int order) {
        int chunks = Math.max(1, SLAB_BYTES >> order);
        Slab slab = memory.openSlab(chunks, 1 << order);
        for (int chunk = 0; chunk < chunks; chunk++) {
            push(new Block(slab, chunk, order));
        }
    }

    private boolean freeLargeBlocks() {
        boolean any = idleBytes > 0;
        for (int order = Integer.numberOfTrailingZeros(SLAB_BYTES) + 1; order < free.length; order++) {
            while (free[order] != null) {
                pop(order).slab.close();
            }
        }
        return any;
    }

    private void push(Block block) {
        block.next = free[block.order];
        free[block.order] = block;
        idleBytes += block.ownBytes();
    }

    private Block pop(int order) {
        Block block = requireNonNull(free[order]);
        free[order] = block.next;
        idleBytes -= block.ownBytes();
        return block;
    }

    private void refused(FabricException why) {
        if (!warned) {
            warned = true;
            LOG.warn("transfers are copied where their memory cannot be registered: {}", why.getMessage());
        }
    }
}
