package org.fabric.prov.verbs.rdmacore;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.prov.verbs.device.DatagramAdapter;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.MemoryWindow;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.WorkCompletion;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvContextOps;
import org.fabric.util.verbs.Abi.IbvMwBindInfo;
import org.fabric.util.verbs.Abi.IbvQp;
import org.fabric.util.verbs.Abi.IbvQpAttr;
import org.fabric.util.verbs.Abi.IbvRecvWr;
import org.fabric.util.verbs.Abi.IbvSendWr;
import org.fabric.util.verbs.Abi.IbvSge;
import org.fabric.util.verbs.AddressHandle;
import org.fabric.util.verbs.FunctionPointers;
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.RdmaCore;
import org.fabric.util.verbs.Verbs;
import org.fabric.util.verbs.VerbsDevice;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_qp}. One send request and one receive request stay prepared, so that a post is one native call. */
final class NativeQueuePair implements DatagramAdapter.DatagramQueuePair {
    // The places in the scratch memory, which starts with the send request.
    private static final int RECEIVE = IbvSendWr.SIZE;
    private static final int REFUSED = RECEIVE + IbvRecvWr.SIZE;
    private static final int RANGES = REFUSED + Long.BYTES;

    private static final int PSN_BITS = 24;

    private final VerbsDevice device;
    private final long pointer;
    private final CompletionQueues.Reservation reservation;
    private final WindowPool windows;
    private final Listener listener;
    private final Runnable onClose;
    private final long idBits;
    private final long postSend;
    private final long postReceive;
    private final int number;
    private final int inlineBytes;
    private final ByteBuffer scratch;
    private final long scratchAddress;
    private int sendRoom;
    private int receiveRoom;
    // What the next request has been given so far.
    private int ranges;
    private int flags;
    private int furthestPacket = -1;
    private long packets;
    private boolean closed;

    NativeQueuePair(
            VerbsDevice device,
            long pointer,
            Shape shape,
            int inlineBytes,
            CompletionQueues.Reservation reservation,
            WindowPool windows,
            Listener listener,
            Runnable onClose) {
        this.device = device;
        this.pointer = pointer;
        this.inlineBytes = inlineBytes;
        this.reservation = reservation;
        this.windows = windows;
        this.listener = listener;
        this.onClose = onClose;
        scratch =
                ByteBuffer.allocateDirect(RANGES + shape.ranges() * IbvSge.SIZE).order(ByteOrder.nativeOrder());
        scratchAddress = Pages.addressOf(scratch);
        scratch.putLong(IbvSendWr.SG_LIST, scratchAddress + RANGES)
                .putLong(RECEIVE + IbvRecvWr.SG_LIST, scratchAddress + RANGES);
        idBits = reservation.idBits();
        number = RdmaCore.integer(pointer, IbvQp.QP_NUM);
        postSend = device.operation(IbvContextOps.POST_SEND);
        postReceive = device.operation(IbvContextOps.POST_RECV);
        sendRoom = shape.sendDepth();
        receiveRoom = shape.receiveDepth();
        reservation.deliverTo(new RoomCounter());
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public int inlineBytes() {
        return inlineBytes;
    }

    @Override
    public int sendRoom() {
        return sendRoom;
    }

    @Override
    public int receiveRoom() {
        return receiveRoom;
    }

    @Override
    public QueuePair range(long address, int length, int localKey) {
        // An empty range is left out, because some devices read it as 2 GiB.
        if (length != 0) {
            int at = RANGES + ranges * IbvSge.SIZE;
            scratch.putLong(at + IbvSge.ADDR, address)
                    .putInt(at + IbvSge.LENGTH, length)
                    .putInt(at + IbvSge.LKEY, localKey);
            ranges++;
        }
        return this;
    }

    @Override
    public QueuePair inline(long address, int length) {
        flags |= length == 0 ? 0 : Abi.IBV_SEND_INLINE;
        return range(address, length, 0);
    }

    @Override
    public QueuePair fenced() {
        flags |= Abi.IBV_SEND_FENCE;
        return this;
    }

    @Override
    public QueuePair to(AddressHandle handle, int queuePair, int key) {
        scratch.putLong(IbvSendWr.WR_UD_AH, handle.pointer())
                .putInt(IbvSendWr.WR_UD_REMOTE_QPN, queuePair)
                .putInt(IbvSendWr.WR_UD_REMOTE_QKEY, key);
        return this;
    }

    @Override
    public void receive(int id) {
        scratch.putLong(RECEIVE + IbvRecvWr.WR_ID, idBits | CompletionQueues.RECEIVE | Integer.toUnsignedLong(id))
                .putInt(RECEIVE + IbvRecvWr.NUM_SGE, ranges);
        post(postReceive, RECEIVE, receiveRoom);
        receiveRoom--;
    }

    @Override
    public void send(int id) {
        transmit(id, Abi.IBV_WR_SEND);
    }

    @Override
    public void send(int id, int immediate) {
        scratch.putInt(IbvSendWr.IMM_DATA, Integer.reverseBytes(immediate));
        transmit(id, Abi.IBV_WR_SEND_WITH_IMM);
    }

    @Override
    public void write(int id, long remoteAddress, int remoteKey) {
        access(id, Abi.IBV_WR_RDMA_WRITE, remoteAddress, remoteKey);
    }

    @Override
    public void write(int id, long remoteAddress, int remoteKey, int immediate) {
        scratch.putInt(IbvSendWr.IMM_DATA, Integer.reverseBytes(immediate));
        access(id, Abi.IBV_WR_RDMA_WRITE_WITH_IMM, remoteAddress, remoteKey);
    }

    @Override
    public void read(int id, long remoteAddress, int remoteKey) {
        access(id, Abi.IBV_WR_RDMA_READ, remoteAddress, remoteKey);
    }

    @Override
    public void fetchAdd(int id, long remoteAddress, int remoteKey, long addend) {
        atomic(id, Abi.IBV_WR_ATOMIC_FETCH_AND_ADD, remoteAddress, remoteKey, addend, 0);
    }

    @Override
    public void compareSwap(int id, long remoteAddress, int remoteKey, long expected, long replacement) {
        atomic(id, Abi.IBV_WR_ATOMIC_CMP_AND_SWP, remoteAddress, remoteKey, expected, replacement);
    }

    @Override
    public @Nullable MemoryWindow takeWindow() {
        return windows.take();
    }

    @Override
    public void bind(int id, MemoryWindow lent, Pin pin, long address, long length) {
        WindowPool.Window window = (WindowPool.Window) lent;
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
        window.bound(pin, key);
    }

    @Override
    public void invalidate(int id, MemoryWindow window) {
        scratch.putInt(IbvSendWr.INVALIDATE_RKEY, window.key());
        transmit(id, Abi.IBV_WR_LOCAL_INV);
    }

    @Override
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

    @Override
    public void resumeSending() {
        if (state() == Abi.IBV_QPS_SQE) {
            modify(RdmaCore.struct().putInt(IbvQpAttr.QP_STATE, Abi.IBV_QPS_RTS), Abi.IBV_QP_STATE);
        }
    }

    @Override
    public void stopAndDrain() {
        if (!closed) {
            stop();
            reservation.drain();
        }
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            sendRoom = 0;
            receiveRoom = 0;
            // A bound window would keep the pair from being destroyed.
            windows.close();
            Verbs.freed(Ibv.calls().ibv_destroy_qp(pointer), "a queue pair");
            reservation.close();
            onClose.run();
        }
    }

    @Override
    public void modify(ByteBuffer attributes, int mask) {
        int errno = tryModify(attributes, mask);
        if (errno != 0) {
            throw Errno.exception(errno, "move " + this + " to state " + attributes.getInt(IbvQpAttr.QP_STATE));
        }
    }

    @Override
    public void stop() {
        ByteBuffer struct = RdmaCore.struct().putInt(IbvQpAttr.QP_STATE, Abi.IBV_QPS_ERR);
        // Only a pair that has gone refuses this.
        tryModify(struct, Abi.IBV_QP_STATE);
    }

    @Override
    public boolean isStopped() {
        return state() == Abi.IBV_QPS_ERR;
    }

    /** Reports an asynchronous event that has stopped the pair. */
    void broke(Failure why) {
        listener.broke(why);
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
        ByteBuffer struct = RdmaCore.struct();
        ByteBuffer initial = RdmaCore.struct();
        return closed || RdmaCore.with(initial, () -> Ibv.calls().ibv_query_qp(pointer, struct, mask, initial)) != 0
                ? null
                : struct;
    }

    private int tryModify(ByteBuffer attributes, int mask) {
        return closed
                ? Errno.EPIPE
                : (int) RdmaCore.with(attributes, () -> Ibv.calls().ibv_modify_qp(pointer, attributes, mask));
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
        int errno = FunctionPointers.call(function, pointer, scratchAddress + request, scratchAddress + REFUSED);
        if (errno != 0) {
            throw Errno.exception(Math.abs(errno), "post a request to " + this);
        }
    }

    /** Gives the room of each request back before the pair's listener hears of its end. */
    private final class RoomCounter implements Listener {
        @Override
        public void transmitted(int id) {
            sendRoom++;
            listener.transmitted(id);
        }

        @Override
        public void received(int id, WorkCompletion completion) {
            receiveRoom++;
            listener.received(id, completion);
        }

        @Override
        public void failed(int id, boolean receive, DeviceError error) {
            if (receive) {
                receiveRoom++;
            } else {
                sendRoom++;
            }
            listener.failed(id, receive, error);
        }

        @Override
        public void broke(Failure why) {
            listener.broke(why);
        }
    }
}
