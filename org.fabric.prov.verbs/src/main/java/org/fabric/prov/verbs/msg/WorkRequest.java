package org.fabric.prov.verbs.msg;

import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.verbs.Pins;
import org.fabric.util.verbs.RegistrationCache;
import org.jspecify.annotations.Nullable;

/** One work request of a connection, with the memory that the device holds for it. It is reused. */
final class WorkRequest implements Carrier {
    final int id;

    Kind kind = Kind.PROBE;
    int length;

    /** It is null for an inject and a probe, and once the operation has been given up. */
    @Nullable
    Operation operation;

    private final BounceBuffers bounceBuffers;
    private final Owner owner;
    private final Pins pins = new Pins();
    private BounceBuffers.@Nullable Block block;

    /** How many of its first bytes the block stands in for. */
    private int blockBytes;

    enum Kind {
        SEND("a send of %d bytes to %s"),
        INJECT("an inject of %d bytes to %s"),
        RECEIVE("a receive of %d bytes from %s"),
        WRITE("a write of %d bytes to %s"),
        READ("a read of %d bytes from %s"),
        ATOMIC("an atomic on %d bytes at %s"),
        PROBE("a probe of %d bytes to %s");

        private final String phrase;

        Kind(String phrase) {
            this.phrase = phrase;
        }
    }

    /** Decides what becomes of a request whose buffer is closed. */
    interface Owner {
        void abandoned(WorkRequest work, Failure why);
    }

    WorkRequest(int id, BounceBuffers bounceBuffers, Owner owner) {
        this.id = id;
        this.bounceBuffers = bounceBuffers;
        this.owner = owner;
    }

    /** Gives a pair's next request the payload's own memory, unless that is small or cannot be pinned. */
    boolean pin(QueuePair pair, Payload memory, RegistrationCache.Use use) {
        if (length <= BounceBuffers.COPY_LIMIT || !pins.acquire(bounceBuffers.pinning, memory, length, use)) {
            return false;
        }
        givePinned(pair, 0);
        return true;
    }

    /** Gives a pair's next request a block, and returns that. */
    BounceBuffers.Block stage(QueuePair pair) {
        BounceBuffers.Block taken = takeBlock(length);
        pair.range(taken.address, length, taken.key);
        return taken;
    }

    /** Gives a pair's next request a copy of a payload, or throws if that cannot be made. */
    void stageCopy(QueuePair pair, Payload memory) {
        BounceBuffers.Block taken = takeBlock(length);
        memory.copyTo(0, taken.bytes, taken.index, length);
        Failure damage = memory.hasFailed() ? Failure.ofMemory(memory, length) : null;
        if (damage != null) {
            throw new FabricException(damage.code(), damage.message());
        }
        pair.range(taken.address, length, taken.key);
    }

    /** Gives a pair's next request memory that the device fills, and whose bytes will end up in the payload. */
    void sink(QueuePair pair, Payload memory) {
        if (length > 0 && !pin(pair, memory, RegistrationCache.Use.SINK)) {
            stage(pair);
        }
    }

    /**
     * Does the same for a receive into device memory, whose first bytes must go to the host.
     *
     * @param maxRanges how many ranges a request can have
     */
    void sinkOnDevice(QueuePair pair, Payload memory, int maxRanges) {
        int head = QueuePair.MAX_COPIED_BY_HOST;
        if (length > BounceBuffers.COPY_LIMIT
                && memory.rangeCount() < maxRanges
                && memory.length(0) > head
                && pins.acquire(bounceBuffers.pinning, memory, length, RegistrationCache.Use.SINK)) {
            BounceBuffers.Block taken = takeBlock(head);
            pair.range(taken.address, head, taken.key);
            givePinned(pair, head);
        } else if (length > 0) {
            stage(pair);
        }
    }

    /** Brings the first bytes that the device has filled in to a payload, if they are not there already. */
    void deliver(Payload memory, int count) {
        if (block != null && count > 0) {
            memory.copyFrom(0, block.bytes, block.index, Math.min(count, blockBytes));
        }
    }

    /** Returns whether the device may touch the application's own memory. */
    boolean isPinned() {
        return pins.ranges().count() > 0;
    }

    /** Lets go of the memory, and returns the operation that it leaves to be ended. */
    @Nullable
    Operation release() {
        pins.release();
        if (block != null) {
            bounceBuffers.give(block);
            block = null;
        }
        Operation released = operation;
        operation = null;
        return released;
    }

    String describe(Address peer) {
        return kind.phrase.formatted(length, peer);
    }

    @Override
    public void abandon(Failure why) {
        owner.abandoned(this, why);
    }

    private BounceBuffers.Block takeBlock(int bytes) {
        BounceBuffers.Block taken = bounceBuffers.take(bytes);
        block = taken;
        blockBytes = bytes;
        return taken;
    }

    /** Gives a pair's next request the pinned ranges, without some bytes at the start of the first. */
    private void givePinned(QueuePair pair, int skipped) {
        Ranges ranges = pins.ranges();
        for (int i = 0; i < ranges.count(); i++) {
            int skip = i == 0 ? skipped : 0;
            pair.range(
                    ranges.address(i) + skip,
                    (int) ranges.length(i) - skip,
                    pins.get(i).localKey());
        }
    }
}
