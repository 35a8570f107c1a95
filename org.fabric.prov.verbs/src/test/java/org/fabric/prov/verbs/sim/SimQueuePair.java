package org.fabric.prov.verbs.sim;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.function.Consumer;
import org.fabric.api.ErrorCode;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.MemoryWindow;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.sim.SimWork.Opcode;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvQpAttr;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.WorkStatus;

/**
 * A simulated RC queue pair. A request takes two steps: the peer's device carries it out, and later its acknowledgement
 * returns. So a pair can stop with a write that has been made and is never acknowledged, as a real one can.
 */
final class SimQueuePair implements QueuePair {
    /** The path's code for the time of one try, which makes 8 tries last about half a second. */
    static final byte ACK_TIMEOUT = 14;

    private static final long RETRY_NANOS = 8 * 4096L << ACK_TIMEOUT;

    /** Whether the connection manager knows it, which it does not know a pair for RDMA. */
    boolean isConnectionPair;

    Consumer<byte[]> corruption;

    private final SimAdapter adapter;
    private final SimNetwork network;
    private final SimMemory memory;
    private final Listener listener;
    private final int number;
    /** It moves in one step of this many, on average. */
    private final int slowness;

    private final Deque<SimWork> posted = new ArrayDeque<>();
    private final Deque<SimWork> unacknowledged = new ArrayDeque<>();
    private final Deque<SimWork> receives = new ArrayDeque<>();
    private final List<SimWindow> windows = new ArrayList<>();
    private SimWork next = new SimWork();
    private int state;
    private int peerNumber;
    private int accessFlags;
    private int sendRoom;
    private int receiveRoom;
    private long packetsSent;
    private boolean closed;

    SimQueuePair(SimAdapter adapter, SimMemory memory, Shape shape, Listener listener) {
        this.adapter = adapter;
        this.memory = memory;
        this.listener = listener;
        network = adapter.network;
        number = network.newNumber();
        slowness = 1 << network.random.nextInt(4);
        sendRoom = shape.sendDepth();
        receiveRoom = shape.receiveDepth();
        network.pairs.put(number, this);
        adapter.pairs.add(this);
    }

    /** Moves some requests on, and returns whether any could move. */
    boolean step() {
        boolean busy = canAcknowledge() || canTransmit();
        int moves = busy && network.random.nextInt(slowness) == 0 ? 1 + network.random.nextInt(8) : 0;
        for (; moves > 0; moves--) {
            if (network.random.nextBoolean() && canAcknowledge()) {
                acknowledge();
            } else if (canTransmit()) {
                transmit();
            }
        }
        return busy;
    }

    boolean isReady() {
        return state == Abi.IBV_QPS_RTS;
    }

    void breakDown() {
        stop();
        report(adapter.asyncEvents, () -> listener.broke(new Failure(ErrorCode.IO_ERROR, "sim0 has stopped a pair")));
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public int inlineBytes() {
        return 96;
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
        assertThat(length).isLessThanOrEqualTo(SimNetwork.MAX_REQUEST_BYTES);
        next.address = address;
        next.length = length;
        next.localKey = localKey;
        return this;
    }

    @Override
    public QueuePair inline(long address, int length) {
        next.bytes = length == 0 ? new byte[0] : copy(Pages.view(address, length));
        return this;
    }

    @Override
    public QueuePair fenced() {
        next.fenced = true;
        return this;
    }

    @Override
    public void receive(int id) {
        assertThat(receiveRoom--).as("room for a receive").isPositive();
        post(receives, Opcode.RECEIVE, id);
    }

    @Override
    public void send(int id) {
        request(Opcode.SEND, id, 0, 0);
    }

    @Override
    public void send(int id, int immediate) {
        next.immediate = immediate;
        send(id);
    }

    @Override
    public void write(int id, long remoteAddress, int remoteKey) {
        request(Opcode.WRITE, id, remoteAddress, remoteKey);
    }

    @Override
    public void write(int id, long remoteAddress, int remoteKey, int immediate) {
        next.immediate = immediate;
        write(id, remoteAddress, remoteKey);
    }

    @Override
    public void read(int id, long remoteAddress, int remoteKey) {
        request(Opcode.READ, id, remoteAddress, remoteKey);
    }

    @Override
    public void fetchAdd(int id, long remoteAddress, int remoteKey, long addend) {
        throw new AssertionError("this device says that it has no atomics");
    }

    @Override
    public void compareSwap(int id, long remoteAddress, int remoteKey, long expected, long replacement) {
        throw new AssertionError("this device says that it has no atomics");
    }

    @Override
    public MemoryWindow takeWindow() {
        if (!adapter.hasWindows) {
            return null;
        }
        windows.add(new SimWindow(memory));
        return windows.get(windows.size() - 1);
    }

    @Override
    public void bind(int id, MemoryWindow lent, Pin pin, long address, long length) {
        SimWindow window = (SimWindow) lent;
        assertThat(window.closed).as("a closed window, which is freed memory").isFalse();
        int registration = pin.localKey();
        window.key = network.newNumber();
        window.bound = true;
        pin.beforeDrop(window.closer);
        next.localAction = () -> !window.closed && memory.bind(window.key, registration, address, length, this);
        request(Opcode.LOCAL, id, 0, 0);
    }

    @Override
    public void invalidate(int id, MemoryWindow lent) {
        SimWindow window = (SimWindow) lent;
        assertThat(window.closed).as("a closed window, which is freed memory").isFalse();
        next.localAction = () -> {
            window.bound = false;
            memory.unbind(window.key);
            return !window.closed;
        };
        request(Opcode.LOCAL, id, 0, 0);
    }

    @Override
    public long packetsSent() {
        return packetsSent;
    }

    @Override
    public void modify(ByteBuffer attributes, int mask) {
        if (!isStopped()) {
            state = attributes.getInt(IbvQpAttr.QP_STATE);
        }
        accessFlags = attributes.getInt(IbvQpAttr.QP_ACCESS_FLAGS);
        if (state == Abi.IBV_QPS_RTR) {
            peerNumber = attributes.getInt(IbvQpAttr.DEST_QP_NUM);
        }
    }

    @Override
    public void stop() {
        state = Abi.IBV_QPS_ERR;
        for (Deque<SimWork> queue : List.of(unacknowledged, posted, receives)) {
            while (!queue.isEmpty()) {
                complete(queue.remove(), WorkStatus.FLUSHED, null);
            }
        }
    }

    @Override
    public boolean isStopped() {
        return state == Abi.IBV_QPS_ERR;
    }

    @Override
    public void stopAndDrain() {
        if (!closed) {
            stop();
            adapter.drainCompletions();
        }
    }

    @Override
    public void close() {
        closed = true;
        stop();
        sendRoom = 0;
        receiveRoom = 0;
        windows.forEach(SimWindow::close);
        network.pairs.remove(number);
        adapter.pairs.remove(this);
    }

    private void request(Opcode opcode, int id, long remoteAddress, int remoteKey) {
        assertThat(sendRoom--).as("room for a request").isPositive();
        assertThat(isReady() || isStopped()).as("ready to send").isTrue();
        next.remoteAddress = remoteAddress;
        next.remoteKey = remoteKey;
        post(posted, opcode, id);
    }

    private void post(Deque<SimWork> queue, Opcode opcode, int id) {
        next.opcode = opcode;
        next.id = id;
        queue.add(next);
        next = new SimWork();
        if (isStopped()) {
            stop();
        }
    }

    /** Returns the pair at the other end, or null if it cannot answer now. */
    private SimQueuePair peer() {
        SimQueuePair peer = network.pairs.get(peerNumber);
        boolean answers = peer != null && peer.isReady() && peer.peerNumber == number;
        return answers && !adapter.unplugged && !peer.adapter.unplugged ? peer : null;
    }

    private boolean canTransmit() {
        SimWork work = posted.peek();
        if (work == null
                || (!unacknowledged.isEmpty() && unacknowledged.getLast().status != WorkStatus.SUCCESS)
                || (work.fenced && unacknowledged.stream().anyMatch(ahead -> ahead.opcode == Opcode.READ))) {
            return false;
        }
        return work.opcode == Opcode.LOCAL || peer() != null || isOverdue(work);
    }

    private boolean canAcknowledge() {
        SimWork work = unacknowledged.peek();
        return work != null && !adapter.acknowledgementsStall && (!adapter.unplugged || isOverdue(work));
    }

    private boolean isOverdue(SimWork work) {
        if (work.unansweredSince == null) {
            work.unansweredSince = network.nanoTime();
        }
        return network.devicesGiveUp && network.nanoTime() - work.unansweredSince >= RETRY_NANOS;
    }

    private void transmit() {
        SimWork work = posted.element();
        SimQueuePair peer = peer();
        if (work.opcode == Opcode.LOCAL) {
            work.status = work.localAction.getAsBoolean() ? WorkStatus.SUCCESS : WorkStatus.WINDOW_BIND;
        } else if (peer == null) {
            work.status = WorkStatus.RETRIES_EXCEEDED;
        } else if (work.opcode != Opcode.READ && !gather(work)) {
            work.status = WorkStatus.LOCAL_PROTECTION;
        } else if ((work.opcode == Opcode.SEND || work.hasImmediate()) && peer.receives.isEmpty()) {
            network.receiverNotReady++;
            return;
        } else {
            packetsSent++;
            work.status = peer.serve(work);
        }
        unacknowledged.add(posted.remove());
    }

    private boolean gather(SimWork work) {
        if (work.bytes == null) {
            work.bytes = copy(memory.view(work.localKey, work.address, work.length, null, this));
        }
        if (corruption != null && work.opcode == Opcode.SEND) {
            corruption.accept(work.bytes);
            corruption = null;
        }
        return work.bytes != null;
    }

    /** Carries out the peer's request. A refusal stops this pair too. */
    private WorkStatus serve(SimWork work) {
        if (work.opcode == Opcode.SEND) {
            SimWork receive = receives.remove();
            assertThat(work.bytes.length).as("the bytes of a send").isLessThanOrEqualTo(receive.length);
            assertThat(scatter(receive, work.bytes)).as("a registered receive").isTrue();
            complete(receive, WorkStatus.SUCCESS, work);
            return WorkStatus.SUCCESS;
        }
        boolean isRead = work.opcode == Opcode.READ;
        DeviceAccess right = isRead ? DeviceAccess.REMOTE_READ : DeviceAccess.REMOTE_WRITE;
        ByteBuffer target =
                memory.view(work.remoteKey, work.remoteAddress, isRead ? work.length : work.bytes.length, right, this);
        if (target == null
                || (accessFlags & (isRead ? Abi.IBV_ACCESS_REMOTE_READ : Abi.IBV_ACCESS_REMOTE_WRITE)) == 0) {
            breakDown();
            return WorkStatus.REMOTE_ACCESS;
        }
        if (isRead) {
            work.bytes = copy(target);
        } else {
            target.put(0, work.bytes);
        }
        if (work.hasImmediate()) {
            complete(receives.remove(), WorkStatus.SUCCESS, work);
        }
        return WorkStatus.SUCCESS;
    }

    private void acknowledge() {
        SimWork work = unacknowledged.remove();
        WorkStatus status = adapter.unplugged ? WorkStatus.RETRIES_EXCEEDED : work.status;
        if (status == WorkStatus.SUCCESS && work.opcode == Opcode.READ && !scatter(work, work.bytes)) {
            status = WorkStatus.LOCAL_PROTECTION;
        }
        complete(work, status, null);
        if (status != WorkStatus.SUCCESS) {
            stop();
        }
    }

    private boolean scatter(SimWork work, byte[] bytes) {
        ByteBuffer local = memory.view(work.localKey, work.address, bytes.length, DeviceAccess.LOCAL_WRITE, this);
        if (local != null) {
            local.put(0, bytes);
        }
        return local != null;
    }

    private void complete(SimWork work, WorkStatus status, SimWork arrival) {
        boolean isReceive = work.opcode == Opcode.RECEIVE;
        report(adapter.completions, () -> {
            receiveRoom += isReceive ? 1 : 0;
            sendRoom += isReceive ? 0 : 1;
            if (status != WorkStatus.SUCCESS) {
                listener.failed(work.id, isReceive, new DeviceError("sim0", status.number(), 0));
            } else if (isReceive) {
                listener.received(work.id, arrival);
            } else {
                listener.transmitted(work.id);
            }
        });
    }

    private void report(Queue<Runnable> queue, Runnable news) {
        queue.add(() -> {
            if (!closed) {
                news.run();
            }
        });
    }

    private static byte[] copy(ByteBuffer view) {
        if (view == null) {
            return null;
        }
        byte[] bytes = new byte[view.capacity()];
        view.get(0, bytes);
        return bytes;
    }
}
