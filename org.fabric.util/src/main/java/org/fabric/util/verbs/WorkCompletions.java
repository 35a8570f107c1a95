package org.fabric.util.verbs;

import static org.fabric.util.verbs.FunctionPointers.call;

import java.nio.ByteBuffer;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Abi.IbvContextOps;
import org.fabric.util.verbs.Abi.IbvCqEx;
import org.fabric.util.verbs.Abi.IbvCqInitAttrEx;
import org.jspecify.annotations.Nullable;

/**
 * A device's completion queue, an {@code ibv_cq_ex}, read as a cursor. After a {@link #start()} that found an entry the
 * driver holds a lock, so nothing else may be done with the queue or its queue pairs until {@link #end()}.
 */
public final class WorkCompletions implements AutoCloseable {
    private static final long FIELDS =
            Abi.IBV_WC_EX_WITH_BYTE_LEN | Abi.IBV_WC_EX_WITH_IMM | Abi.IBV_WC_EX_WITH_SRC_QP | Abi.IBV_WC_EX_WITH_SLID;

    private final long pointer;
    private final long notify;
    private final ByteBuffer queue;
    private final ByteBuffer pollAttributes = RdmaCore.struct();
    private final long pollAttributesAddress = Pages.addressOf(pollAttributes);
    private boolean closed;

    /** Creates a queue of at least {@code entries}, which can be armed only if it has a channel. */
    public WorkCompletions(VerbsDevice device, int entries, @Nullable CompletionChannel channel, QueueFactory factory) {
        ByteBuffer struct = RdmaCore.struct()
                .putInt(IbvCqInitAttrEx.CQE, entries)
                .putLong(IbvCqInitAttrEx.CHANNEL, channel == null ? 0 : channel.pointer)
                .putLong(IbvCqInitAttrEx.WC_FLAGS, FIELDS);
        pointer = factory.create(device.context(), struct);
        if (pointer == 0) {
            throw device.refusal(
                    RdmaCore.errno(), "a completion queue", device.attributes().maxCompletionQueues(), QueuePair.CURES);
        }
        queue = Pages.view(pointer, IbvCqEx.READ_SLID + Long.BYTES);
        notify = device.operation(IbvContextOps.REQ_NOTIFY_CQ);
    }

    /** Returns the {@code ibv_cq_ex}, for a vendor's functions. */
    public long pointer() {
        return pointer;
    }

    /** Asks for one event on the channel, at the next entry. Entries that are there already raise none. */
    public void arm() {
        int errno = call(notify, pointer, 0);
        if (errno != 0) {
            throw Errno.exception(errno, "arm a completion queue");
        }
    }

    /** Moves to the first entry, if there is one. An entry of a destroyed queue pair is dropped, and counts as none. */
    public boolean start() {
        return call(queue.getLong(IbvCqEx.START_POLL), pointer, pollAttributesAddress) == 0;
    }

    /** Moves to the next entry, and answers as {@link #start()} does. */
    public boolean next() {
        return invoke(IbvCqEx.NEXT_POLL) == 0;
    }

    public void end() {
        invoke(IbvCqEx.END_POLL);
    }

    public long workId() {
        return queue.getLong(IbvCqEx.WR_ID);
    }

    /** Returns the outcome. Of a failed entry only this, the id and the vendor's code can be read. */
    public WorkStatus status() {
        return WorkStatus.of(queue.getInt(IbvCqEx.STATUS));
    }

    public int vendorCode() {
        return invoke(IbvCqEx.READ_VENDOR_ERR);
    }

    /** Returns whether this tells of a peer's RDMA write with immediate data. */
    public boolean isRemoteWrite() {
        return invoke(IbvCqEx.READ_OPCODE) == Abi.IBV_WC_RECV_RDMA_WITH_IMM;
    }

    public int length() {
        return invoke(IbvCqEx.READ_BYTE_LEN);
    }

    /** Returns the immediate data as it was posted, with no change of byte order. */
    public int immediate() {
        return invoke(IbvCqEx.READ_IMM_DATA);
    }

    public int sourceQueuePair() {
        return invoke(IbvCqEx.READ_SRC_QP);
    }

    /** Returns the sender's local identifier, the {@code slid}. */
    public int sourceLocalId() {
        return invoke(IbvCqEx.READ_SLID);
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            Verbs.freed(Verbs.calls().ibv_destroy_cq(pointer), "a completion queue");
        }
    }

    private int invoke(int function) {
        return call(queue.getLong(function), pointer);
    }
}
