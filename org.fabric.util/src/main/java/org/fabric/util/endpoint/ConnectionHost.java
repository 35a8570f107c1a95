package org.fabric.util.endpoint;

import java.util.function.Consumer;
import org.fabric.util.progress.Internal;

/**
 * A connected endpoint as its transport sees it: a {@link TransportHost} with one source, and the connection's events.
 * The engine's lock must be held.
 *
 * <p>The transport's route has made contact from the start, so that receives can be posted, and refuses transmits until
 * the connection is established. The host closes the transport if that takes too long, and on a shutdown.
 */
public abstract class ConnectionHost {
    /** Only the toolkit makes hosts. */
    @Internal
    protected ConnectionHost() {}

    /** Returns the endpoint's side of the data path. */
    public abstract TransportHost host();

    /** Returns the other end. */
    public abstract Source source();

    /**
     * Has each receive go straight to a device, which must have room for the entry's queue size. The transport ends
     * them, by {@link #arrived} if all goes well, and they cannot be canceled.
     */
    public abstract void postReceivesTo(Consumer<Operation> device);

    /** Ends a device's receive, which holds a message by now, or which a peer's write with remote data has used up. */
    public abstract void arrived(Operation receive, Envelope envelope, boolean write);

    /** Reports that transmits can start, with the private data that the peer accepted with. */
    public abstract void established(byte[] data);

    /**
     * Reports the end of the connection, or of the attempt, in place of {@link TransportHost#fail(Source, Failure)}.
     */
    public abstract void ended(Failure why);

    /**
     * Reports that the peer has rejected the connection, with this private data, and returns the failure that says so.
     */
    public abstract Failure rejected(byte[] data);
}
