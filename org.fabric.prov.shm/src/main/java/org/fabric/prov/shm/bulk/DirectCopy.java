package org.fabric.prov.shm.bulk;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.endpoint.Source;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.ProcessMemory;
import org.fabric.util.memory.Payload;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Fetches offered bytes straight from one sender's memory: from a buffer that it has exported, or by the kernel if it may.
 */
public final class DirectCopy {
    private static final Logger LOG = LoggerFactory.getLogger(DirectCopy.class);

    private final ProcessMemory processMemory;
    private final Statistics statistics;
    private final boolean allowed;
    private final Segment segment;
    private final Source source;
    private final ProcessMemory.Identity sender;
    private final ImportedBuffers imported;
    private final Transfer[] batch = new Transfer[ProcessMemory.MAX_RANGES];
    private boolean refused;

    public DirectCopy(
            ProcessMemory processMemory,
            boolean allowed,
            Statistics statistics,
            Segment segment,
            Source source,
            ProcessMemory.Identity sender,
            ImportedBuffers imported) {
        this.processMemory = processMemory;
        this.allowed = allowed;
        this.statistics = statistics;
        this.segment = segment;
        this.source = source;
        this.sender = sender;
        this.imported = imported;
    }

    /** Returns whether the kernel would copy a transfer, as far as is known before trying. */
    boolean isByKernel(Transfer transfer) {
        return allowed && !refused && transfer.senderAddress != 0 && !imported.has(transfer) && targetOf(transfer) != 0;
    }

    /** Returns whether a transfer is one plain copy from an exported buffer to an array. */
    boolean isMappedToHeap(Transfer transfer) {
        return imported.has(transfer) && targetOf(transfer) == 0;
    }

    /** Copies the next bytes of a transfer, or returns false if the whole of it must be streamed instead. */
    boolean copy(Transfer transfer, Payload target, int length) {
        if (!allowed || transfer.senderAddress == 0 || !stands(transfer)) {
            return false;
        }
        if (!imported.copy(transfer, target, length)) {
            return target.address() != 0 && read(transfer, target.address(), length);
        }
        boolean stood = stands(transfer);
        statistics.add(Statistic.RECEIVED_MAPPED, stood && transfer.done + length == transfer.length ? 1 : 0);
        return stood;
    }

    /**
     * Copies whole transfers from the front of a queue with one system call, whose fixed cost is that of some 30 KiB.
     * They stay in the queue, with nothing left to copy. If anything is amiss, none counts as copied, and
     * {@link #copy} deals with each. Returns the bytes that it has copied.
     */
    long copyTogether(ArrayDeque<Transfer> queue, long maxBytes) {
        long epoch = segment.epoch();
        int count = 0;
        long room = maxBytes;
        while (count < batch.length && !queue.isEmpty() && canJoin(queue.getFirst(), epoch, room)) {
            Transfer transfer = queue.removeFirst();
            processMemory.add(transfer.senderAddress, targetOf(transfer), transfer.length);
            room -= transfer.length;
            batch[count++] = transfer;
        }
        boolean copied = count > 0 && processMemory.read(sender) == 0 && segment.epoch() == epoch;
        while (count > 0) {
            Transfer transfer = batch[--count];
            transfer.done = copied ? transfer.length : 0;
            queue.addFirst(transfer);
        }
        return copied ? maxBytes - room : 0;
    }

    private boolean canJoin(Transfer transfer, long epoch, long room) {
        return transfer.stage == Transfer.Stage.COPYING
                && transfer.done == 0
                && transfer.length > 0
                && transfer.length <= room
                && transfer.epoch == epoch
                && isByKernel(transfer);
    }

    private static long targetOf(Transfer transfer) {
        return requireNonNull(transfer.operation).payload().address();
    }

    /** Memory that the sender has taken back may hold anything, or be unmapped. */
    private boolean stands(Transfer transfer) {
        return segment.epoch() == transfer.epoch;
    }

    private boolean read(Transfer transfer, long target, int length) {
        if (!refused) {
            int result = processMemory
                    .add(transfer.senderAddress + transfer.done, target + transfer.done, length)
                    .read(sender);
            if (!stands(transfer)) {
                return false;
            }
            if (result == 0) {
                return true;
            }
            refused = true;
            LOG.info(
                    "Large transfers from {} are copied twice from now on: process_vm_readv: {}",
                    source,
                    result == ProcessMemory.MISMATCH ? "the memory is not that process's" : Errno.text(result));
        }
        statistics.add(Statistic.DIRECT_FALLBACKS, 1);
        return false;
    }
}
