package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvContextOps;
import org.fabric.util.verbs.Abi.IbvMwBindInfo;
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
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.Verbs;
import org.fabric.util.verbs.VerbsDevice;
import org.jspecify.annotations.Nullable;

/**
 * An {@code ibv_qp}, on which every request gives a completion. A request is its memory, given by {@link #range} or
 * {@link #inline}, and then the call that posts it. Both work requests stay prepared, so a post is one native call.
 */
public final class QueuePair implements AutoCloseable {
    // The places in the scratch memory.
    private static final int RECEIVE = IbvSendWr.SIZE;
    private static final int REFUSED = RECEIVE + IbvRecvWr.SIZE;
    private static final int RANGES = REFUSED + Long.BYTES;

    private static final int PSN_BITS = 24;

    final long pointer;
    final Listener listener;

    private final Completions completions;
    private final Completions.Seat seat;
    private final VerbsDevice device;
    private final DeviceMemory memory;
    private final ArrayDeque<MemoryWindow> spareWindows = new ArrayDeque<>(0);
    private final int maxSpareWindows;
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
    private int furthestPacket = -1;
    private long packets;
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

    QueuePair(Adapter adapter, DeviceMemory memory, int type, Shape shape, Listener listener) {
        device = adapter.device;
        this.memory = memory;
        this.listener = listener;
        completions = adapter.completions;
        maxSpareWindows = shape.sendDepth();
        scratch =
                ByteBuffer.allocateDirect(RANGES + shape.ranges() * IbvSge.SIZE).order(ByteOrder.nativeOrder());
        scratchAddress = Pages.addressOf(scratch);
        scratch.putLong(IbvSendWr.SG_LIST, scratchAddress + RANGES)
                .putLong(RECEIVE + IbvRecvWr.SG_LIST, scratchAddress + RANGES);
        seat = completions.reserve(shape.sendDepth() + shape.receiveDepth());
        ByteBuffer struct = Native.struct()
                .putLong(IbvQpInitAttr.SEND_CQ, seat.queue())
                .putLong(IbvQpInitAttr.RECV_CQ, seat.queue())
                .putInt(IbvQpInitAttr.QP_TYPE, type)
                .putInt(IbvQpInitAttr.SQ_SIG_ALL, 1);
        try {
            pointer = adapter.pairs.create(memory.domain, shape, struct);
        } catch (FabricException e) {
            completions.vacate(seat);
            throw e;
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

    /** Keeps the next request from starting until the reads before it have completed. */
    public QueuePair fenced() {
        flags |= Abi.IBV_SEND_FENCE;
        return this;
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

    /** Lends a window that is not bound, or returns null if the device has none. It closes with the pair at the latest. */
    public @Nullable MemoryWindow takeWindow() {
        MemoryWindow spare = spareWindows.pollLast();
        return spare != null ? spare : MemoryWindow.allocate(device, memory, this);
    }

    /** Lets the peer read a range of a pin's buffer, under the window's new key, from the pair's next request on. */
    public void bind(int id, MemoryWindow window, Pin pin, long address, long length) {
        int key = window.nextKey();
        int info = IbvSendWr.BIND_MW_BIND_INFO;
        scratch.putInt(IbvSendWr.IMM_DATA, 0)
                .putLong(IbvSendWr.BIND_MW_MW, window.pointer)
                .putInt(IbvSendWr.BIND_MW_RKEY, key)
                .putLong(info + IbvMwBindInfo.MR, pin.registration())
                .putLong(info + IbvMwBindInfo.ADDR, address)
                .putLong(info + IbvMwBindInfo.LENGTH, length)
                .putInt(info + IbvMwBindInfo.MW_ACCESS_FLAGS, Abi.IBV_ACCESS_REMOTE_READ);
        transmit(id, Abi.IBV_WR_BIND_MW);
        window.bound(pin.buffer(), key);
    }

    /** Revokes a window's key by the time that the request completes. */
    public void invalidate(int id, MemoryWindow window) {
        scratch.putInt(IbvSendWr.INVALIDATE_RKEY, window.key());
        transmit(id, Abi.IBV_WR_LOCAL_INV);
    }

    /**
     * Returns a count that grows as the device sends packets for the first time, which shows that a long request is
     * advancing. It asks the kernel, so it is slow.
     */
    public long packetsSent() {
        ByteBuffer attributes = query(Abi.IBV_QP_SQ_PSN);
        if (attributes != null) {
            int next = attributes.getInt(IbvQpAttr.SQ_PSN);
            // Sequence numbers wrap around, and go back while the device repeats a request.
            int ahead = (next - furthestPacket) << (Integer.SIZE - PSN_BITS) >> (Integer.SIZE - PSN_BITS);
            if (furthestPacket < 0 || ahead > 0) {
                furthestPacket = next & ((1 << PSN_BITS) - 1);
                packets += Math.max(ahead, 0);
            }
        }
        return packets;
    }

    /** Restarts a datagram pair's send queue, which hardware stops at a failed send while it goes on receiving. */
    public void resumeSending() {
        if (state() == Abi.IBV_QPS_SQE) {
            modify(Native.struct().putInt(IbvQpAttr.QP_STATE, Abi.IBV_QPS_RTS), Abi.IBV_QP_STATE);
        }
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
            spareWindows.clear();
            // A bound window would keep the pair from being destroyed.
            memory.windows.stream()
                    .filter(window -> window.pair == this)
                    .toList()
                    .forEach(MemoryWindow::close);
            Verbs.freed(Ibv.calls().ibv_destroy_qp(pointer), "a queue pair");
            completions.vacate(seat);
        }
    }

    void keep(MemoryWindow window) {
        if (spareWindows.size() < maxSpareWindows) {
            spareWindows.addLast(window);
        } else {
            window.close();
        }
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
        return state() == Abi.IBV_QPS_ERR;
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
        return "queue pair " + number + " of " + device;
    }

    private int state() {
        ByteBuffer attributes = query(Abi.IBV_QP_STATE);
        return attributes == null ? Abi.IBV_QPS_ERR : attributes.getInt(IbvQpAttr.QP_STATE);
    }

    /** Returns null if the pair or its device has gone. */
    private @Nullable ByteBuffer query(int mask) {
        ByteBuffer struct = Native.struct();
        ByteBuffer initial = Native.struct();
        return closed || Native.with(initial, () -> Ibv.calls().ibv_query_qp(pointer, struct, mask, initial)) != 0
                ? null
                : struct;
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
