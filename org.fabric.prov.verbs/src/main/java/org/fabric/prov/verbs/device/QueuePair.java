package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.api.ErrorCode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvContextOps;
import org.fabric.util.verbs.Abi.IbvQp;
import org.fabric.util.verbs.Abi.IbvQpAttr;
import org.fabric.util.verbs.Abi.IbvQpCap;
import org.fabric.util.verbs.Abi.IbvQpInitAttr;
import org.fabric.util.verbs.Abi.IbvRecvWr;
import org.fabric.util.verbs.Abi.IbvSendWr;
import org.fabric.util.verbs.Abi.IbvSge;
import org.fabric.util.verbs.AddressHandle;
import org.fabric.util.verbs.Functions;
import org.fabric.util.verbs.Native;
import org.fabric.util.verbs.Verbs;
import org.fabric.util.verbs.VerbsDevice;

/**
 * An {@code ibv_qp}, on which every request gives a completion. A request is its memory, given by {@link #range} or
 * {@link #inline}, and then the call that posts it. Both work requests stay prepared, so a post is one native call.
 */
public final class QueuePair implements AutoCloseable {
    // The places in the scratch memory.
    private static final int RECEIVE = IbvSendWr.SIZE;
    private static final int REFUSED = RECEIVE + IbvRecvWr.SIZE;
    private static final int RANGES = REFUSED + Long.BYTES;

    final long pointer;
    final Listener listener;

    private final Completions completions;
    private final Completions.Seat seat;
    private final String deviceName;
    private final long idBits;
    private final long postSend;
    private final long postReceive;
    private final int number;
    private final int inlineBytes;
    private final ByteBuffer scratch;
    private final long scratchAddress;
    private int sendRoom;
    private int receiveRoom;
    private int ranges;
    private int flags;
    private boolean closed;

    /**
     * How much a pair holds, within {@link Port}'s limits.
     *
     * @param ranges the most ranges of one request
     */
    public record Shape(int sendDepth, int receiveDepth, int ranges) {}

    /**
     * Hears how requests end. Each queue's end in the order of their posting. It may post and close, and must not
     * throw.
     */
    public interface Listener {
        /** A send, write, read or atomic has succeeded. */
        void transmitted(int id);

        void received(int id, Arrival arrival);

        /** A request has failed. The others of a reliable pair are then {@linkplain DeviceError#isFlush() flushed}. */
        void failed(int id, boolean receive, DeviceError error);

        /** The device has stopped the pair for a cause that belongs to no request of this side. */
        void broke(Failure why);
    }

    QueuePair(Adapter adapter, int type, Shape shape, Listener listener) {
        VerbsDevice device = adapter.device;
        this.listener = listener;
        completions = adapter.completions;
        deviceName = device.name();
        scratch =
                ByteBuffer.allocateDirect(RANGES + shape.ranges() * IbvSge.SIZE).order(ByteOrder.nativeOrder());
        scratchAddress = Pages.addressOf(scratch);
        scratch.putLong(IbvSendWr.SG_LIST, scratchAddress + RANGES)
                .putLong(RECEIVE + IbvRecvWr.SG_LIST, scratchAddress + RANGES);
        seat = completions.reserve(shape.sendDepth() + shape.receiveDepth());
        ByteBuffer struct = Native.struct()
                .putLong(IbvQpInitAttr.SEND_CQ, seat.queue())
                .putLong(IbvQpInitAttr.RECV_CQ, seat.queue())
                .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_SEND_WR, shape.sendDepth())
                .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_RECV_WR, Math.max(1, shape.receiveDepth()))
                .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_SEND_SGE, shape.ranges())
                .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_RECV_SGE, shape.ranges())
                .putInt(IbvQpInitAttr.QP_TYPE, type)
                .putInt(IbvQpInitAttr.SQ_SIG_ALL, 1);
        pointer = create(adapter, struct);
        if (pointer == 0) {
            int errno = Native.errno();
            completions.vacate(seat);
            String what =
                    "a queue pair for %d sends (FI_VERBS_TX_SIZE), %d receives (FI_VERBS_RX_SIZE) and %d bytes inline (FI_VERBS_INLINE_SIZE)"
                            .formatted(shape.sendDepth(), shape.receiveDepth(), adapter.inlineWish);
            throw device.refusal(errno, what, device.attributes().maxQueuePairs(), cures());
        }
        seat.pair = this;
        idBits = seat.idBits();
        number = Native.integer(pointer, IbvQp.QP_NUM);
        inlineBytes = struct.getInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_INLINE_DATA);
        postSend = device.operation(IbvContextOps.POST_SEND);
        postReceive = device.operation(IbvContextOps.POST_RECV);
        sendRoom = shape.sendDepth();
        receiveRoom = shape.receiveDepth();
    }

    public int number() {
        return number;
    }

    /** Returns the most bytes that a request can have {@link #inline}, as the device has granted them. */
    public int inlineBytes() {
        return inlineBytes;
    }

    /** Returns how many more sends, writes, reads and atomics can be posted now. */
    public int sendRoom() {
        return sendRoom;
    }

    public int receiveRoom() {
        return receiveRoom;
    }

    /** Adds registered memory to the next request. An empty range is left out, as some devices read it as 2 GiB. */
    public QueuePair range(long address, int length, int localKey) {
        if (length != 0) {
            int at = RANGES + ranges * IbvSge.SIZE;
            scratch.putLong(at + IbvSge.ADDR, address)
                    .putInt(at + IbvSge.LENGTH, length)
                    .putInt(at + IbvSge.LKEY, localKey);
            ranges++;
        }
        return this;
    }

    /**
     * Adds bytes to the next send or write that its post copies, and that need no registration. It cannot have both
     * kinds.
     */
    public QueuePair inline(long address, int length) {
        flags |= length == 0 ? 0 : Abi.IBV_SEND_INLINE;
        return range(address, length, 0);
    }

    /** Gives the next send of a datagram pair its destination. */
    public QueuePair to(AddressHandle handle, int queuePair, int key) {
        scratch.putLong(IbvSendWr.WR_UD_AH, handle.pointer())
                .putInt(IbvSendWr.WR_UD_REMOTE_QPN, queuePair)
                .putInt(IbvSendWr.WR_UD_REMOTE_QKEY, key);
        return this;
    }

    public void receive(int id) {
        scratch.putLong(RECEIVE + IbvRecvWr.WR_ID, idBits | Completions.RECEIVE | Integer.toUnsignedLong(id))
                .putInt(RECEIVE + IbvRecvWr.NUM_SGE, ranges);
        post(postReceive, RECEIVE, receiveRoom);
        receiveRoom--;
    }

    public void send(int id) {
        transmit(id, Abi.IBV_WR_SEND);
    }

    /** Sends with immediate data, which is in the host's order. */
    public void send(int id, int immediate) {
        scratch.putInt(IbvSendWr.IMM_DATA, Integer.reverseBytes(immediate));
        transmit(id, Abi.IBV_WR_SEND_WITH_IMM);
    }

    /** Writes. With no memory it needs no key and goes unseen, and so tests whether the peer's device still answers. */
    public void write(int id, long remoteAddress, int remoteKey) {
        access(id, Abi.IBV_WR_RDMA_WRITE, remoteAddress, remoteKey);
    }

    /** Writes with immediate data, which uses up one of the peer's receives. */
    public void write(int id, long remoteAddress, int remoteKey, int immediate) {
        scratch.putInt(IbvSendWr.IMM_DATA, Integer.reverseBytes(immediate));
        access(id, Abi.IBV_WR_RDMA_WRITE_WITH_IMM, remoteAddress, remoteKey);
    }

    public void read(int id, long remoteAddress, int remoteKey) {
        access(id, Abi.IBV_WR_RDMA_READ, remoteAddress, remoteKey);
    }

    /** Adds to an aligned 64-bit number. The request's memory takes the earlier value. */
    public void fetchAdd(int id, long remoteAddress, int remoteKey, long addend) {
        atomic(id, Abi.IBV_WR_ATOMIC_FETCH_AND_ADD, remoteAddress, remoteKey, addend, 0);
    }

    /** Replaces an aligned 64-bit number if it is the expected one. The request's memory takes the earlier value. */
    public void compareSwap(int id, long remoteAddress, int remoteKey, long expected, long replacement) {
        atomic(id, Abi.IBV_WR_ATOMIC_CMP_AND_SWP, remoteAddress, remoteKey, expected, replacement);
    }

    /** Stops the pair, and tells the listener of what had ended by then. Within a listener's call it only stops it. */
    public void halt() {
        if (!closed) {
            stop();
            completions.drain();
        }
    }

    /** Destroys the pair. The device touches no more of its requests' memory, and the listener hears nothing more. */
    @Override
    public void close() {
        if (!closed) {
            closed = true;
            sendRoom = 0;
            receiveRoom = 0;
            Verbs.freed(Ibv.calls().ibv_destroy_qp(pointer), "a queue pair");
            completions.vacate(seat);
        }
    }

    static String cures() {
        long limit = Libc.lockedMemoryLimit();
        return "each connection takes one, so keep fewer open"
                + (limit < 0
                        ? ""
                        : "; its queues also count against the " + limit
                                + " bytes that this process may lock (ulimit -l)");
    }

    void modify(ByteBuffer attributes, int mask) {
        int errno = tryModify(attributes, mask);
        if (errno != 0) {
            throw Errno.exception(errno, "move " + this + " to state " + attributes.getInt(IbvQpAttr.QP_STATE));
        }
    }

    /** Has the device flush all requests, also those yet to be posted. Only one that has gone refuses. */
    public void stop() {
        ByteBuffer struct = Native.struct().putInt(IbvQpAttr.QP_STATE, Abi.IBV_QPS_ERR);
        tryModify(struct, Abi.IBV_QP_STATE);
    }

    /** Returns whether the device has stopped the pair. */
    boolean isStopped() {
        ByteBuffer struct = Native.struct();
        ByteBuffer initial = Native.struct();
        return closed
                || Native.with(initial, () -> Ibv.calls().ibv_query_qp(pointer, struct, Abi.IBV_QP_STATE, initial)) != 0
                || struct.getInt(IbvQpAttr.QP_STATE) == Abi.IBV_QPS_ERR;
    }

    void transmitted(int id) {
        sendRoom++;
        listener.transmitted(id);
    }

    void received(int id, Arrival arrival) {
        receiveRoom++;
        listener.received(id, arrival);
    }

    void failed(int id, boolean receive, DeviceError error) {
        if (receive) {
            receiveRoom++;
        } else {
            sendRoom++;
        }
        listener.failed(id, receive, error);
    }

    @Override
    public String toString() {
        return "queue pair " + number + " of " + deviceName;
    }

    private static long create(Adapter adapter, ByteBuffer struct) {
        int inline = IbvQpInitAttr.CAP + IbvQpCap.MAX_INLINE_DATA;
        long created = Ibv.calls().ibv_create_qp(adapter.domain.pointer(), struct.putInt(inline, adapter.inlineWish));
        if (created == 0
                && adapter.inlineWish > 0
                && !adapter.settings.insistsOnInline()
                && Native.errno() == ErrorCode.INVALID_ARGUMENT.code()) {
            created = Ibv.calls().ibv_create_qp(adapter.domain.pointer(), struct.putInt(inline, 0));
            adapter.inlineWish = created == 0 ? adapter.inlineWish : 0;
        }
        return created;
    }

    private int tryModify(ByteBuffer attributes, int mask) {
        return closed
                ? Errno.EPIPE
                : (int) Native.with(attributes, () -> Ibv.calls().ibv_modify_qp(pointer, attributes, mask));
    }

    private void access(int id, int opcode, long remoteAddress, int remoteKey) {
        scratch.putLong(IbvSendWr.WR_RDMA_REMOTE_ADDR, remoteAddress).putInt(IbvSendWr.WR_RDMA_RKEY, remoteKey);
        transmit(id, opcode);
    }

    private void atomic(int id, int opcode, long remoteAddress, int remoteKey, long operand, long replacement) {
        scratch.putLong(IbvSendWr.WR_ATOMIC_REMOTE_ADDR, remoteAddress)
                .putLong(IbvSendWr.WR_ATOMIC_COMPARE_ADD, operand)
                .putLong(IbvSendWr.WR_ATOMIC_SWAP, replacement)
                .putInt(IbvSendWr.WR_ATOMIC_RKEY, remoteKey);
        transmit(id, opcode);
    }

    private void transmit(int id, int opcode) {
        scratch.putLong(IbvSendWr.WR_ID, idBits | Integer.toUnsignedLong(id))
                .putInt(IbvSendWr.NUM_SGE, ranges)
                .putInt(IbvSendWr.OPCODE, opcode)
                .putInt(IbvSendWr.SEND_FLAGS, flags);
        post(postSend, 0, sendRoom);
        sendRoom--;
    }

    private void post(long function, int request, int room) {
        ranges = 0;
        flags = 0;
        if (room == 0) {
            throw new IllegalStateException(this + (closed ? " is closed" : " is full"));
        }
        int errno = Functions.call(function, pointer, scratchAddress + request, scratchAddress + REFUSED);
        if (errno != 0) {
            throw Errno.exception(Math.abs(errno), "post a request to " + this);
        }
    }
}
