package org.fabric.util.verbs;

import static org.fabric.util.verbs.FunctionPointers.call;

import java.nio.ByteBuffer;
import org.fabric.api.ClosedException;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Abi.IbvContextOps;
import org.fabric.util.verbs.Abi.IbvQp;
import org.fabric.util.verbs.Abi.IbvQpAttr;
import org.fabric.util.verbs.Abi.IbvQpCap;
import org.fabric.util.verbs.Abi.IbvQpEx;
import org.fabric.util.verbs.Abi.IbvQpInitAttrEx;
import org.fabric.util.verbs.Abi.IbvRecvWr;
import org.fabric.util.verbs.Abi.IbvSge;

/**
 * An {@code ibv_qp_ex}, on which every request gives a completion. A request is built in one chain of calls: its
 * operation, its memory, its destination if the pair is not connected, and {@link #post()}. The driver holds a lock
 * from the first to the last, so nothing between them may throw.
 */
public final class QueuePair implements AutoCloseable {
    /** For {@link #activate}: leave the number of retries as the device has it. */
    public static final int DEFAULT_RETRIES = -1;

    static final String CURES = "each endpoint takes one, so open fewer endpoints or run fewer processes here, spread"
            + " them over the host's other devices (FabricRegistry.openRdmEndpoint does), or use shm where all peers"
            + " are local";

    // The places in the scratch memory, where a receive request stays prepared.
    private static final int RECEIVE_RANGE = IbvRecvWr.SIZE;
    private static final int SEND_RANGES = RECEIVE_RANGE + IbvSge.SIZE;
    private static final int REFUSED_REQUEST = SEND_RANGES + 2 * IbvSge.SIZE;

    private final String deviceName;
    private final long pointer;
    private final long extended;
    private final long postReceive;
    private final ByteBuffer builder;
    private final ByteBuffer scratch = RdmaCore.struct();
    private final long scratchAddress = Pages.addressOf(scratch);
    private final int number;
    private boolean closed;

    /** The transport service. */
    public enum Type {
        DATAGRAM(Abi.IBV_QPT_UD),
        /** One that the vendor's {@link QueueFactory} names. */
        VENDOR(Abi.IBV_QPT_DRIVER);

        private final int code;

        Type(int code) {
            this.code = code;
        }
    }

    /**
     * What a queue pair must be able to do. A send gathers up to two ranges, and a receive fills one.
     *
     * @param reads whether it posts RDMA reads
     * @param writes whether it posts RDMA writes
     */
    public record Shape(Type type, int sendDepth, int receiveDepth, int inlineBytes, boolean reads, boolean writes) {
        private ByteBuffer attributes(ProtectionDomain domain, WorkCompletions completions) {
            long operations = Abi.IBV_QP_EX_WITH_SEND
                    | (reads ? Abi.IBV_QP_EX_WITH_RDMA_READ : 0)
                    | (writes ? Abi.IBV_QP_EX_WITH_RDMA_WRITE | Abi.IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM : 0);
            return RdmaCore.struct()
                    .putLong(IbvQpInitAttrEx.SEND_CQ, completions.pointer())
                    .putLong(IbvQpInitAttrEx.RECV_CQ, completions.pointer())
                    .putInt(IbvQpInitAttrEx.CAP + IbvQpCap.MAX_SEND_WR, sendDepth)
                    .putInt(IbvQpInitAttrEx.CAP + IbvQpCap.MAX_RECV_WR, receiveDepth)
                    .putInt(IbvQpInitAttrEx.CAP + IbvQpCap.MAX_SEND_SGE, 2)
                    .putInt(IbvQpInitAttrEx.CAP + IbvQpCap.MAX_RECV_SGE, 1)
                    .putInt(IbvQpInitAttrEx.CAP + IbvQpCap.MAX_INLINE_DATA, inlineBytes)
                    .putInt(IbvQpInitAttrEx.QP_TYPE, type.code)
                    .putInt(IbvQpInitAttrEx.SQ_SIG_ALL, 1)
                    .putInt(IbvQpInitAttrEx.COMP_MASK, Abi.IBV_QP_INIT_ATTR_PD | Abi.IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
                    .putLong(IbvQpInitAttrEx.PD, domain.pointer)
                    .putLong(IbvQpInitAttrEx.SEND_OPS_FLAGS, operations);
        }
    }

    public QueuePair(ProtectionDomain domain, WorkCompletions completions, Shape shape, QueueFactory factory) {
        VerbsDevice device = domain.device;
        deviceName = device.name();
        pointer = factory.create(device.context(), shape.attributes(domain, completions));
        if (pointer == 0) {
            throw device.refusal(
                    RdmaCore.errno(), "a queue pair", device.attributes().maxQueuePairs(), CURES);
        }
        number = RdmaCore.integer(pointer, IbvQp.QP_NUM);
        extended = Verbs.calls().ibv_qp_to_qp_ex(pointer);
        builder = Pages.view(extended, IbvQpEx.WR_COMPLETE + Long.BYTES).putInt(IbvQpEx.WR_FLAGS, 0);
        postReceive = device.operation(IbvContextOps.POST_RECV);
        scratch.putLong(IbvRecvWr.SG_LIST, scratchAddress + RECEIVE_RANGE).putInt(IbvRecvWr.NUM_SGE, 1);
    }

    /** Returns the {@code ibv_qp}. */
    public long pointer() {
        return pointer;
    }

    public int number() {
        return number;
    }

    /**
     * Makes a pair that is not connected ready to send and receive.
     *
     * @param key the Q_Key, which senders must present
     * @param notReadyRetries how often to resend to a peer that has no receive posted, or {@link #DEFAULT_RETRIES}
     */
    public void activate(int port, int key, int notReadyRetries) {
        ByteBuffer struct = RdmaCore.struct()
                .put(IbvQpAttr.PORT_NUM, (byte) port)
                .putInt(IbvQpAttr.QKEY, key)
                .put(IbvQpAttr.RNR_RETRY, (byte) Math.max(0, notReadyRetries));
        move(struct, Abi.IBV_QPS_INIT, Abi.IBV_QP_PKEY_INDEX | Abi.IBV_QP_PORT | Abi.IBV_QP_QKEY);
        move(struct, Abi.IBV_QPS_RTR, 0);
        move(struct, Abi.IBV_QPS_RTS, Abi.IBV_QP_SQ_PSN | (notReadyRetries < 0 ? 0 : Abi.IBV_QP_RNR_RETRY));
    }

    /** Posts a receive. */
    public void receive(long id, long address, int length, int localKey) {
        checkOpen();
        scratch.putLong(IbvRecvWr.WR_ID, id);
        putRange(RECEIVE_RANGE, address, length, localKey);
        check(call(postReceive, pointer, scratchAddress, scratchAddress + REFUSED_REQUEST), "post a receive");
    }

    public QueuePair send(long id) {
        begin(id);
        call(builder.getLong(IbvQpEx.WR_SEND), extended);
        return this;
    }

    public QueuePair read(long id, long remoteAddress, int remoteKey) {
        return rdma(IbvQpEx.WR_RDMA_READ, id, remoteAddress, remoteKey);
    }

    public QueuePair write(long id, long remoteAddress, int remoteKey) {
        return rdma(IbvQpEx.WR_RDMA_WRITE, id, remoteAddress, remoteKey);
    }

    /** Starts a write that gives its target a completion. */
    public QueuePair write(long id, long remoteAddress, int remoteKey, int immediate) {
        long function = supported(IbvQpEx.WR_RDMA_WRITE_IMM);
        begin(id);
        call(function, extended, unsigned(remoteKey), remoteAddress, unsigned(immediate));
        return this;
    }

    /** Gives the request bytes that are copied now, and need no registration. */
    public QueuePair inline(long address, int length) {
        call(builder.getLong(IbvQpEx.WR_SET_INLINE_DATA), extended, address, length);
        return this;
    }

    public QueuePair memory(long address, int length, int localKey) {
        call(builder.getLong(IbvQpEx.WR_SET_SGE), extended, unsigned(localKey), address, length);
        return this;
    }

    public QueuePair memory(long first, int firstLength, int firstKey, long second, int secondLength, int secondKey) {
        putRange(SEND_RANGES, first, firstLength, firstKey);
        putRange(SEND_RANGES + IbvSge.SIZE, second, secondLength, secondKey);
        call(builder.getLong(IbvQpEx.WR_SET_SGE_LIST), extended, 2, scratchAddress + SEND_RANGES);
        return this;
    }

    /** Gives the request its destination; {@code handle} is an {@link AddressHandle#pointer()}. */
    public QueuePair to(long handle, int queuePair, int key) {
        call(builder.getLong(IbvQpEx.WR_SET_UD_ADDR), extended, handle, queuePair, unsigned(key));
        return this;
    }

    /** Hands the request to the device. The caller counts requests, since a full queue is an error here. */
    public void post() {
        check(call(builder.getLong(IbvQpEx.WR_COMPLETE), extended), "post a request");
    }

    /** Destroys the pair, after which the device touches none of the memory of its requests. */
    @Override
    public void close() {
        if (!closed) {
            closed = true;
            Verbs.freed(Verbs.calls().ibv_destroy_qp(pointer), "a queue pair");
        }
    }

    private QueuePair rdma(int operation, long id, long remoteAddress, int remoteKey) {
        long function = supported(operation);
        begin(id);
        call(function, extended, unsigned(remoteKey), remoteAddress);
        return this;
    }

    /** An operation that the shape left out is a null pointer. */
    private long supported(int operation) {
        checkOpen();
        long function = builder.getLong(operation);
        if (function == 0) {
            throw new IllegalStateException("the queue pair was created without this operation");
        }
        return function;
    }

    private void begin(long id) {
        checkOpen();
        call(builder.getLong(IbvQpEx.WR_START), extended);
        builder.putLong(IbvQpEx.WR_ID, id);
    }

    private void putRange(int at, long address, int length, int localKey) {
        scratch.putLong(at + IbvSge.ADDR, address)
                .putInt(at + IbvSge.LENGTH, length)
                .putInt(at + IbvSge.LKEY, localKey);
    }

    private void move(ByteBuffer struct, int state, int mask) {
        struct.putInt(IbvQpAttr.QP_STATE, state);
        int errno = (int) RdmaCore.with(
                struct, () -> Verbs.calls().ibv_modify_qp(pointer, struct, Abi.IBV_QP_STATE | mask));
        check(errno, "change the state");
    }

    private void check(int errno, String action) {
        if (errno != 0) {
            throw Errno.exception(errno, action + " at queue pair " + number + " of " + deviceName);
        }
    }

    private void checkOpen() {
        if (closed) {
            throw new ClosedException("the queue pair is closed");
        }
    }

    private static long unsigned(int value) {
        return Integer.toUnsignedLong(value);
    }
}
