package org.fabric.prov.verbs.rxm;

import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.Request;
import org.fabric.prov.verbs.rxm.wire.Greeting;
import org.fabric.prov.verbs.rxm.wire.Refusal;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.mesh.ConnectRequest;
import org.fabric.util.mesh.Credentials;
import org.fabric.util.mesh.Rejection;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes an endpoint's connection requests. It refuses those of other protocols, and the mesh decides on the rest. */
final class RxmListener implements Consumer<Request> {
    private static final Logger LOG = LoggerFactory.getLogger(RxmListener.class);

    /** With the default receives, this many peers that have gone hold 16 MiB. */
    private static final int MAX_ORPHANAGES = 32;

    private final RxmTransport transport;
    private boolean starved;

    RxmListener(RxmTransport transport) {
        this.transport = transport;
    }

    @Override
    public void accept(Request request) {
        Greeting greeting;
        try {
            greeting = Greeting.ofRequest(request.data());
        } catch (Violation violation) {
            refuse(request, violation);
            return;
        }
        Caller caller = new Caller(request, greeting);
        // libfabric asks for no receipts, so each of its senders could leave messages that must be kept.
        if (!greeting.has(Greeting.Feature.EXTENSION) && transport.orphanages.size() >= MAX_ORPHANAGES) {
            caller.reject(Rejection.BUSY);
        } else {
            transport.mesh.request(caller);
        }
    }

    private void refuse(Request request, Violation violation) {
        request.reject(Refusal.UNCONNECTED.toBytes());
        // Ever more rarely, so that a peer cannot flood the log.
        if (Long.bitCount(transport.count(Statistic.CONNECTIONS_REFUSED)) == 1) {
            LOG.warn(
                    "{} refused a connection from {}: it sent {}",
                    transport.address().withoutSecret(),
                    request.from(),
                    violation.getMessage());
        }
    }

    private final class Caller implements ConnectRequest<RxmLink> {
        private final Request request;
        private final Greeting greeting;
        private final Address from;
        private final @Nullable Credentials credentials;

        Caller(Request request, Greeting greeting) {
            this.request = request;
            this.greeting = greeting;
            from = SocketAddresses.withPort(request.from(), greeting.port());
            credentials = Credentials.read(request.data(), Greeting.REQUEST_SIZE);
        }

        @Override
        public Address from() {
            return from;
        }

        @Override
        public Address to() {
            return request.to();
        }

        @Override
        public long token() {
            return greeting.token();
        }

        @Override
        public @Nullable Credentials credentials() {
            return credentials;
        }

        @Override
        public boolean hasLeft() {
            return request.hasLeft();
        }

        @Override
        public void accept(RxmLink link) {
            try {
                link.answer(request, greeting, credentials != null);
                starved = false;
            } catch (FabricException shortage) {
                reject(Rejection.BUSY);
                postpone(link, shortage);
            }
        }

        @Override
        public void reject(Rejection why) {
            byte[] data = Greeting.rejection(true);
            request.reject(credentials == null ? data : why.appendTo(data));
        }

        /** A shortage may pass, and the peer dials again. One fault stands for all its tries. */
        private void postpone(RxmLink link, FabricException shortage) {
            if (!link.canPostpone()) {
                transport.mesh.fail(link, Failure.of(shortage));
                return;
            }
            transport.mesh.withdrawn(link);
            if (!starved) {
                starved = true;
                String what = "cannot accept a connection from " + from + " yet: " + shortage.getMessage();
                transport.host.fault(null, new Failure(shortage.code(), what));
            }
        }
    }
}
