package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.api.FabricException;

/**
 * An {@code rdma_cm_id}: the connection manager's counterpart of a socket. It only negotiates, and its owner moves the
 * queue pair through its states. A call that the kernel refuses throws a {@link FabricException}.
 */
public interface CmId extends AutoCloseable {
    /** Names what takes its events, under the domain's lock. */
    void onEvent(Consumer<CmEvent> handler);

    Address local();

    Address remote();

    /** Starts to listen. Each request brings a new id, which the taker must close, and the caller's private data. */
    void listen(int backlog, BiConsumer<CmId, byte[]> requests);

    void resolveAddress(Address remote, int timeoutMillis);

    void resolveRoute(int timeoutMillis);

    /**
     * Fills an {@code ibv_qp_attr} with what the path and the peer call for in the state that it names, and returns the
     * mask for {@link QueuePair#modify}.
     */
    int attributes(ByteBuffer attributes);

    /**
     * Sends a request.
     *
     * @param readsStarted how many reads and atomics this end may have on their way
     * @param readsServed how many of the peer's it serves at once
     */
    void connect(int queuePair, int readsStarted, int readsServed, byte[] privateData);

    void accept(int queuePair, int readsStarted, int readsServed, byte[] privateData);

    /** Confirms the peer's acceptance. */
    void establish();

    /** Turns a request down and closes. It throws nothing, as it can fail only where the caller has given up already. */
    void reject(byte[] privateData);

    /** Takes a caller's id away from its domain, so that any domain can {@linkplain CmChannel#adopt adopt} it. */
    void detach();

    /** Destroys the id. The kernel tells the peer, by a rejection or a disconnection. */
    @Override
    void close();
}
