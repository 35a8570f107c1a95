package org.fabric.prov.efa.device;

import java.nio.ByteBuffer;
import java.util.Arrays;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.efa.device.Efadv.EfadvCq;
import org.fabric.prov.efa.device.Efadv.EfadvCqInitAttr;
import org.fabric.util.libc.Pages;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.CompletionChannel;
import org.fabric.util.verbs.FunctionPointers;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.QueueFactory;
import org.fabric.util.verbs.RdmaCore;
import org.fabric.util.verbs.VerbsDevice;
import org.fabric.util.verbs.WorkCompletions;
import org.fabric.util.verbs.WorkStatus;
import org.jspecify.annotations.Nullable;

/**
 * The completion queue of a queue pair. Entries are copied out in batches, since the driver holds a lock while they are read.
 */
final class CompletionReader {
    /** Marks the ids of the send queue, as a failed entry does not say which queue it is from. */
    static final long TRANSMIT = Long.MIN_VALUE;

    /** The source of a packet from a device that has no address handle in this domain, or only a new one. */
    private static final int UNKNOWN_HANDLE = 0xffff;

    private static final int BATCH = 32;
    private static final long POLL_NANOS = 1_000_000;

    final WorkCompletions queue;

    private final Entry[] batch = new Entry[BATCH];
    private final Engine engine;
    private final AddressHandles handles;
    private final int capacity;
    private final ByteBuffer gids = ByteBuffer.allocateDirect(BATCH * Gid.SIZE);
    private final long gidsAddress = Pages.addressOf(gids);
    private final long extension;
    private final long readGid;
    private final long isUnsolicited;
    private @Nullable CompletionChannel channel;
    private boolean armed;

    /** One completion. Of a transmit or a failure it holds only the id and the error. */
    static final class Entry {
        long id;
        boolean transmit;

        @Nullable
        DeviceError error;

        boolean write;
        int length;
        int immediate;
        int sourceHandle;
        int sourceQueuePair;
        boolean hasGid;
    }

    /**
     * Creates a completion queue.
     *
     * @param withGid whether to ask for the GID of a sender that has no address handle
     * @param unsolicited whether peers' writes may complete without using up a receive
     */
    CompletionReader(
            Efadv.Calls library,
            VerbsDevice device,
            Engine engine,
            AddressHandles handles,
            int capacity,
            boolean withGid,
            boolean unsolicited) {
        this.engine = engine;
        this.handles = handles;
        this.capacity = capacity;
        Arrays.setAll(batch, i -> new Entry());
        ByteBuffer own = RdmaCore.struct()
                .putLong(
                        EfadvCqInitAttr.WC_FLAGS,
                        (withGid ? Efadv.EFADV_WC_EX_WITH_SGID : 0)
                                | (unsolicited ? Efadv.EFADV_WC_EX_WITH_IS_UNSOLICITED : 0));
        QueueFactory factory = (context, standard) ->
                RdmaCore.with(own, () -> library.efadv_create_cq(context, standard, own, EfadvCqInitAttr.SIZE));
        queue = create(device, factory);
        extension = library.efadv_cq_from_ibv_cq_ex(queue.pointer());
        readGid = withGid ? RdmaCore.pointer(extension, EfadvCq.WC_READ_SGID) : 0;
        isUnsolicited = unsolicited ? RdmaCore.pointer(extension, EfadvCq.WC_IS_UNSOLICITED) : 0;
    }

    /** Fills the start of the batch, and returns how many entries that has. */
    int read(int max) {
        if (max <= 0 || !queue.start()) {
            return 0;
        }
        int count = 0;
        do {
            copy(count++);
        } while (count < Math.min(max, BATCH) && queue.next());
        queue.end();
        return count;
    }

    int capacity() {
        return capacity;
    }

    Entry entry(int index) {
        return batch[index];
    }

    /** Returns the GID of an entry's sender, or null if the device does not tell it. */
    @Nullable
    Gid sourceGid(int index) {
        Entry entry = batch[index];
        if (entry.sourceHandle != UNKNOWN_HANDLE) {
            return handles.gidOf(entry.sourceHandle);
        }
        return entry.hasGid ? Gid.read(gids, index * Gid.SIZE) : null;
    }

    long arm() {
        if (channel == null) {
            return POLL_NANOS;
        }
        if (!armed) {
            queue.arm();
            armed = true;
        }
        return Driver.FOREVER;
    }

    void close() {
        queue.close();
        closeChannel();
    }

    private WorkCompletions create(VerbsDevice device, QueueFactory factory) {
        CompletionChannel events = new CompletionChannel(device);
        channel = events;
        try {
            engine.watch(events.descriptor(), () -> armed &= !events.takeEvent());
            return new WorkCompletions(device, capacity, events, factory);
        } catch (FabricException e) {
            closeChannel();
            if (e.code() != ErrorCode.NOT_SUPPORTED) {
                throw e;
            }
            // Older devices and kernels raise no interrupts.
            return new WorkCompletions(device, capacity, null, factory);
        }
    }

    private void closeChannel() {
        if (channel != null) {
            engine.unwatch(channel.descriptor());
            channel.close();
            channel = null;
        }
    }

    private void copy(int index) {
        Entry entry = batch[index];
        long id = queue.workId();
        WorkStatus status = queue.status();
        entry.id = id & ~TRANSMIT;
        entry.transmit = id < 0;
        entry.error = status == WorkStatus.SUCCESS ? null : DeviceError.of(status, queue.vendorCode());
        if (entry.transmit) {
            return;
        }
        // An entry that used no receive has the id 0. The result is a C bool, which defines only one byte.
        if (id == 0 && isUnsolicited != 0 && (byte) FunctionPointers.call(isUnsolicited, extension) != 0) {
            entry.id = EfaQueuePair.NO_RECEIVE;
        }
        if (entry.error == null) {
            entry.write = queue.isRemoteWrite();
            entry.length = queue.length();
            entry.immediate = entry.write ? queue.immediate() : 0;
            entry.sourceHandle = queue.sourceLocalId();
            entry.sourceQueuePair = queue.sourceQueuePair();
            entry.hasGid = entry.sourceHandle == UNKNOWN_HANDLE
                    && !entry.write
                    && readGid != 0
                    && FunctionPointers.call(readGid, extension, gidsAddress + (long) index * Gid.SIZE) == 0;
        }
    }
}
