package org.fabric.prov.shm.bulk;

import java.util.concurrent.Semaphore;
import org.fabric.api.FabricException;
import org.fabric.prov.shm.ring.SealedMapping;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Violations;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.memory.Payload;
import org.fabric.util.memory.SharedPages;
import org.fabric.util.progress.Clock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The buffers that one sender has exported, mapped here. A transfer from one of them is one plain copy. */
public final class ImportedBuffers {
    private static final Logger LOG = LoggerFactory.getLogger(ImportedBuffers.class);

    /** The kernel limits the mappings of a process, and channels need theirs more. */
    private static final Semaphore MAPPINGS = new Semaphore(4096);

    private final @Nullable Import[] slots = new Import[SharedPages.SLOTS];
    private final PayloadReader reader;

    private boolean anyExport;

    private record Import(Export export, SealedMapping mapping) {}

    public ImportedBuffers(Clock clock) {
        reader = new PayloadReader(clock);
    }

    /** Takes the packet of an export, and returns false if it is another. Its file is null if it may not be mapped. */
    public boolean onPacket(byte[] packet, @Nullable NativeFile file, Segment segment) {
        Export export = Export.parse(packet);
        if (export != null) {
            boolean stands = segment.export(Export.slotOf(export.number())) == export.number();
            accept(export, stands ? file : null);
        }
        return export != null;
    }

    /** Maps a buffer if that is safe and possible. Without a file, it only ends the earlier export. */
    private void accept(Export export, @Nullable NativeFile file) {
        int slot = Export.slotOf(export.number());
        unmap(slot);
        anyExport = true;
        long size = file != null && file.cannotFault() ? file.size() : 0;
        if (file == null || size == 0 || size > SharedPages.MAX_SIZE || !MAPPINGS.tryAcquire()) {
            return;
        }
        try {
            slots[slot] = new Import(export, SealedMapping.mapReadOnly(file, (int) size));
        } catch (FabricException e) {
            MAPPINGS.release();
            LOG.debug("A peer's buffer is not mapped: {}", e.getMessage());
        }
    }

    /** Copies the next bytes of a transfer, or returns false if they are in no buffer that is mapped. */
    boolean copy(Transfer transfer, Payload target, int length) {
        Import mapped = find(transfer);
        if (mapped == null) {
            return false;
        }
        long offset = transfer.senderAddress - mapped.export().address();
        Violations.unless(
                offset >= 0 && transfer.length <= mapped.mapping().bytes().capacity() - offset,
                "an offer outside the buffer that it exported",
                offset);
        reader.copy(mapped.mapping(), (int) (offset + transfer.done), target, transfer.done, length);
        return true;
    }

    /** Unmaps the buffers that their owner has closed, which frees their memory. */
    public void unmapRecalled(Segment segment) {
        for (int slot = 0; anyExport && slot < slots.length; slot++) {
            if (segment.export(slot) == Export.RECALLED) {
                unmap(slot);
                segment.setExport(slot, Export.NONE);
            }
        }
    }

    boolean has(Transfer transfer) {
        return find(transfer) != null;
    }

    public void unmapAll() {
        for (int slot = 0; slot < slots.length; slot++) {
            unmap(slot);
        }
    }

    private @Nullable Import find(Transfer transfer) {
        Import mapped = transfer.export == Export.NONE ? null : slots[Export.slotOf(transfer.export)];
        return mapped != null && mapped.export().number() == transfer.export ? mapped : null;
    }

    private void unmap(int slot) {
        Import mapped = slots[slot];
        if (mapped != null) {
            slots[slot] = null;
            mapped.mapping().unmap();
            MAPPINGS.release();
        }
    }
}
