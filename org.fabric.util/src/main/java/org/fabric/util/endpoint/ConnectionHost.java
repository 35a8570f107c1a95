package org.fabric.util.endpoint;

import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.api.Completion;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.MsgEndpoint;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.ResponseDeadline;
import org.fabric.util.queue.ToolkitEventQueue;

/**
 * A connected endpoint as its transport sees it: a {@link TransportHost} with one source, and the connection's events.
 * The engine's lock must be held.
 *
 * <p>The transport's route has made contact from the start, so that receives can be posted, and refuses transmits until
 * the connection is established. The host closes the transport if that takes too long, and on a shutdown.
 */
public final class ConnectionHost {
    private static final byte[] NO_DATA = {};

    private final MsgEndpoint endpoint;
    private final TransportHost host;
    private final ToolkitEventQueue events;
    private final Source source;
    private final ConnectTimer timer;
    private boolean established;

    ConnectionHost(MsgEndpoint endpoint, TransportHost host, ToolkitEventQueue events, Address remote) {
        this.endpoint = endpoint;
        this.host = host;
        this.events = events;
        source = host.source(remote);
        timer = new ConnectTimer(new ResponseDeadline(
                host.engine().settings().connectNanos(), host.engine().clock().nanoTime()));
    }

    /** Returns the endpoint's side of the data path. */
    public TransportHost host() {
        return host;
    }

    /** Returns the other end. */
    public Source source() {
        return source;
    }

    /**
     * Has each receive go straight to a device, which must have room for the entry's queue size. The transport ends
     * them, by {@link #arrived} if all goes well, and they cannot be canceled.
     */
    public void postReceivesTo(Consumer<Operation> device) {
        host.receiver.device = device;
    }

    /** Ends a device's receive, which holds a message by now, or which a peer's write with remote data has used up. */
    public void arrived(Operation receive, Envelope envelope, boolean write) {
        if (write) {
            receive.become(Completion.Kind.REMOTE_WRITE, receive.flags | Operation.REPORTED);
            receive.counter = null;
            receive.offset = 0;
        }
        receive.describe(envelope);
        host.complete(receive);
    }

    /** Reports that transmits can start, with the private data that the peer accepted with. */
    public void established(byte[] data) {
        if (!established && !source.hasFailed()) {
            established = true;
            stopClock();
            events.add(new ConnectionEvent(Event.Kind.CONNECTED, endpoint, data, null));
            host.eased();
        }
    }

    /**
     * Reports the end of the connection, or of the attempt, in place of {@link TransportHost#fail(Source, Failure)}.
     */
    public void ended(Failure why) {
        ended(why, NO_DATA);
    }

    /**
     * Reports that the peer has rejected the connection, with this private data, and returns the failure that says so.
     */
    public Failure rejected(byte[] data) {
        Failure why =
                new Failure(ErrorCode.CONNECTION_REFUSED, "connection refused: " + source + " rejected the request");
        ended(why, data);
        return why;
    }

    void startClock() {
        if (!established && !source.hasFailed()) {
            host.engine().add(timer);
        }
    }

    void stopClock() {
        host.engine().remove(timer);
    }

    void disconnect(Failure why) {
        host.paths.closeAll(why);
        ended(why);
    }

    private void ended(Failure why, byte[] data) {
        if (!source.hasFailed()) {
            stopClock();
            host.fail(source, why);
            events.add(new ConnectionEvent(established ? Event.Kind.SHUTDOWN : Event.Kind.FAILED, endpoint, data, why));
        }
    }

    /** Gives the attempt up when its time has run out. */
    private final class ConnectTimer implements Driver {
        private final ResponseDeadline deadline;

        ConnectTimer(ResponseDeadline deadline) {
            this.deadline = deadline;
        }

        @Override
        public int progress() {
            return 0;
        }

        @Override
        public long prepareToSleep() {
            return Math.max(0, deadline.endNanos() - host.engine().clock().nanoTime());
        }

        @Override
        public int tick(long nanoTime) {
            if (established || !deadline.hasRunOut(nanoTime)) {
                return 0;
            }
            long millis = TimeUnit.NANOSECONDS.toMillis(host.engine().settings().connectNanos());
            disconnect(
                    new Failure(
                            ErrorCode.TIMED_OUT,
                            "timed out: " + source + " did not answer within " + millis
                                    + " ms; check that it is reachable and polls its event queue, or raise FI_CONNECT_TIMEOUT_MS"));
            return 1;
        }
    }
}
