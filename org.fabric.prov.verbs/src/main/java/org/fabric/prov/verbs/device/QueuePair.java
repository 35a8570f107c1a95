package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.Pin;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair, on which every work request gives a completion. A request is built in two steps: its memory, by {@link
 * #range} or {@link #inline}, and then the call that posts it. That call takes an id, which the completion repeats, and
 * throws a {@link FabricException} if the device refuses the request.
 */
public interface QueuePair extends AutoCloseable {
    /**
     * The longest arrival that an adapter may put into its completion, for its library to copy to the request's memory with
     * the processor, as mlx5 does. The first so many bytes of a receive, and a read of no more, must not be device memory.
     */
    int MAX_COPIED_BY_HOST = 64;

    /**
     * How much a pair holds, within the limits of its {@link Port}.
     *
     * @param ranges the most ranges of one request
     */
    record Shape(int sendDepth, int receiveDepth, int ranges) {}

    /** Hears how requests end, in the order of their posting on each queue. It may post and close, and must not throw. */
    interface Listener {
        /** A send, write, read or atomic has succeeded. */
        void transmitted(int id);

        void received(int id, WorkCompletion completion);

        /** A request has failed. The others of a reliable pair are then {@linkplain DeviceError#isFlush() flushed}. */
        void failed(int id, boolean receive, DeviceError error);

        /** The device has stopped the pair for a cause that belongs to no request of this side. */
        void broke(Failure why);
    }

    int number();

    /** Returns the most bytes that a request can have {@link #inline}, as the device has granted them. */
    int inlineBytes();

    /** Returns how many more sends, writes, reads and atomics can be posted now. */
    int sendRoom();

    int receiveRoom();

    /** Adds registered memory to the next request. */
    QueuePair range(long address, int length, int localKey);

    /**
     * Adds bytes to the next send or write that are copied when it is posted, and so need no registration. A request
     * cannot have both these and ranges.
     */
    QueuePair inline(long address, int length);

    /** Keeps the next request from starting until the reads before it have completed. */
    QueuePair fenced();

    void receive(int id);

    void send(int id);

    /** Sends with immediate data, which is in the host's byte order. */
    void send(int id, int immediate);

    /** Writes. A write of no bytes needs no key and goes unseen, so it can test whether the peer's device answers. */
    void write(int id, long remoteAddress, int remoteKey);

    /** Writes with immediate data, which uses up one of the peer's receives. */
    void write(int id, long remoteAddress, int remoteKey, int immediate);

    void read(int id, long remoteAddress, int remoteKey);

    /** Adds to an aligned 64-bit number. The request's memory takes the earlier value. */
    void fetchAdd(int id, long remoteAddress, int remoteKey, long addend);

    /** Replaces an aligned 64-bit number if it is the expected one. The request's memory takes the earlier value. */
    void compareSwap(int id, long remoteAddress, int remoteKey, long expected, long replacement);

    /** Lends a window that is not bound, or returns null if the device has none. It closes with the pair at the latest. */
    @Nullable
    MemoryWindow takeWindow();

    /**
     * Lets the peer read a range of a pin's buffer, under the window's new key, from the pair's next request on. The
     * window is closed if the pin's registration is dropped before the window is released.
     */
    void bind(int id, MemoryWindow window, Pin pin, long address, long length);

    /** Revokes a window's key by the time that the request completes. */
    void invalidate(int id, MemoryWindow window);

    /**
     * Returns a count that grows as the device sends packets for the first time, which shows that a long request is
     * advancing. It asks the kernel, so it is slow.
     */
    long packetsSent();

    /** Changes the attributes of an {@code ibv_qp_attr} that a mask names, as {@code ibv_modify_qp} does, or throws. */
    void modify(ByteBuffer attributes, int mask);

    /** Moves the pair to the error state, in which the device flushes all requests, also those yet to be posted. */
    void stop();

    boolean isStopped();

    /** Stops the pair, and tells the listener of what had ended by then. Within a listener's call it only stops it. */
    void stopAndDrain();

    /** Destroys the pair. The device touches no more of its requests' memory, and the listener hears nothing more. */
    @Override
    void close();
}
