package org.fabric.util.endpoint.front;

import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.MsgEndpoint;
import org.fabric.util.endpoint.ConnectionHost;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.endpoint.receive.Inbox;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.ResponseDeadline;
import org.fabric.util.queue.ToolkitEventQueue;

/** The one implementation of {@link ConnectionHost}: the order of a connection's events, and its time limit. */
final class Connection extends ConnectionHost {
    private static final byte[] NO_DATA = {};

    private final MsgEndpoint endpoint;
    private final EndpointHost host;
    private final ToolkitEventQueue events;
    private final Source source;
    private final ConnectTimer timer;
    private boolean established;

    Connection(MsgEndpoint endpoint, EndpointHost host, ToolkitEventQueue events, Address remote) {
        this.endpoint = endpoint;
        this.host = host;
        this.events = events;
        source = host.source(remote);
        timer = new ConnectTimer(new ResponseDeadline(
                host.engine().settings().connectNanos(), host.engine().clock().nanoTime()));
    }

    @Override
    public TransportHost host() {
        return host;
    }

    @Override
    public Source source() {
        return source;
    }

    @Override
    public void postReceivesTo(Consumer<Operation> device) {
        host.receiver.postTo(device);
    }

    @Override
    public void arrived(Operation receive, Envelope envelope, boolean write) {
        Inbox.arrived(receive, envelope, write);
    }

    @Override
    public void established(byte[] data) {
        if (!established && !source.hasFailed()) {
            established = true;
            stopClock();
            events.add(new ConnectionEvent(Event.Kind.CONNECTED, endpoint, data, null));
            host.eased();
        }
    }

    @Override
    public void ended(Failure why) {
        ended(why, NO_DATA);
    }

    @Override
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
