package org.fabric.prov.shm.bulk;

import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.memory.SharedPages;
import org.jspecify.annotations.Nullable;

/**
 * Lets one receiver map, for reading, the allocated buffers that are sent from. Mapping costs more than it saves once, so
 * a buffer is exported when it is offered for the second time. Nothing waits for that: until the receiver has it, bytes go
 * the other ways.
 *
 * <p>A buffer may close on any thread, so the monitor guards the exports and the use of the channel for recalling them.
 */
public final class BufferExporter implements SharedPages.Exporter {
    private final Connection connection;
    private final Segment segment;

    // For each slot: the buffer that was offered last, and its export.
    private final long[] serials = new long[SharedPages.SLOTS];
    private final int[] numbers = new int[SharedPages.SLOTS];
    private final @Nullable SharedPages[] exported = new SharedPages[SharedPages.SLOTS];
    private int count;

    public BufferExporter(Connection connection) {
        this.connection = connection;
        segment = connection.segment();
    }

    /** Returns what would be exported for a payload, if anything can be. */
    public static @Nullable SharedPages pagesOf(Payload payload) {
        return payload.rangeCount() == 1 ? payload.buffer(0).shared() : null;
    }

    /** Returns the number of the export that holds a payload which is about to be offered, or {@link Export#NONE}. */
    public int exportOf(Payload payload) {
        SharedPages pages = pagesOf(payload);
        if (pages == null) {
            return Export.NONE;
        }
        int slot = pages.slot();
        if (serials[slot] != pages.serial()) {
            serials[slot] = pages.serial();
            numbers[slot] = Export.NONE;
        } else if (numbers[slot] == Export.NONE) {
            numbers[slot] = export(payload.buffer(0), pages);
        }
        return numbers[slot];
    }

    @Override
    public synchronized void recall(SharedPages pages) {
        if (pages.equals(exported[pages.slot()])) {
            exported[pages.slot()] = null;
            segment.setExport(pages.slot(), Export.RECALLED);
            connection.ringFromAnyThread();
        }
    }

    /** Must come before the socket and the segment go. */
    public synchronized void close() {
        for (int slot = 0; slot < exported.length; slot++) {
            SharedPages pages = exported[slot];
            if (pages != null) {
                pages.forget(this);
                exported[slot] = null;
            }
        }
    }

    /** A slot's last export must have come back, or a receiver that is paused could pin closed buffers without end. */
    private synchronized int export(HostBuffer buffer, SharedPages pages) {
        int slot = pages.slot();
        if (segment.export(slot) != Export.NONE || !pages.exportBy(this)) {
            return Export.NONE;
        }
        Export export = new Export(Export.number(count, slot), buffer.address());
        segment.setExport(slot, export.number());
        if (!connection.send(export.toBytes(), pages.file())) {
            segment.setExport(slot, Export.NONE);
            pages.forget(this);
            return Export.NONE;
        }
        exported[slot] = pages;
        count++;
        return export.number();
    }
}
