package org.fabric.prov.efa.device;

import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.progress.Driver;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;

/**
 * One endpoint's queue pair, with its completion queue. The caller names each work request with an id that is not
 * negative, and hears of its end exactly once, unless the queue pair is closed first. Posting and polling allocate
 * nothing.
 */
public interface EfaQueuePair extends AutoCloseable {
    /** The id in the completion of a peer's write that used up no receive. */
    long NO_RECEIVE = -1;

    /** The connection id of every datagram endpoint, which the C library takes for granted. */
    int DATAGRAM_KEY = 0;

    /**
     * Hears of completions. It may post, and may close the queue pair, but must not poll. The sender's GID is null
     * where the device cannot tell it.
     */
    interface Listener {
        /** A send, read or write has succeeded. */
        void sent(long id);

        void sendFailed(long id, DeviceError error);

        void received(long id, int length, @Nullable Gid sourceGid, int sourceQueuePair);

        /** The {@code id} may be {@link #NO_RECEIVE}. */
        void receiveFailed(long id, DeviceError error);

        /** A peer's write with immediate data has landed. It has used up the receive {@code id}, or {@link #NO_RECEIVE}. */
        void written(long id, int length, int immediate, @Nullable Gid sourceGid, int sourceQueuePair);
    }

    RawAddress address();

    int sendDepth();

    int receiveDepth();

    /** Posts a packet buffer to receive into. */
    void receive(long id, Slab pool, int packet);

    /** Sends the first bytes of a packet buffer. */
    void send(long id, Destination to, Slab pool, int packet, int length);

    /** Reads at most {@link AdapterInfo#maxRdmaBytes()}. */
    void read(long id, Destination from, long local, int length, int localKey, long remote, int remoteKey);

    /** Writes at most {@link AdapterInfo#maxRdmaBytes()}. */
    void write(long id, Destination to, long local, int length, int localKey, long remote, int remoteKey);

    /** Reports one batch of at most {@code max} completions, and returns their number. */
    int poll(Listener listener, int max);

    /** Reports all the completions that are there now. It returns even if more keep coming. */
    void drain(Listener listener);

    /**
     * Makes the next completion wake the engine. Poll once more afterwards, because earlier completions do not.
     *
     * @return how long the engine may sleep: {@link Driver#FOREVER}, unless the device cannot raise interrupts
     */
    long arm();

    /**
     * Returns why the device has stopped the queue pair, if it has. Its pending work requests then never end, so take
     * the completions that are left, and close it.
     */
    @Nullable
    Failure failure();

    /** Destroys the queue pair, after which the device touches none of the memory of its work requests. */
    @Override
    void close();
}
