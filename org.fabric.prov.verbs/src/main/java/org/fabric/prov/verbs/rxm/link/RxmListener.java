package org.fabric.prov.verbs.rxm.link;

import java.util.function.IntSupplier;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.connect.CmRequest;
import org.fabric.prov.verbs.rxm.stats.Statistic;
import org.fabric.prov.verbs.rxm.stats.Statistics;
import org.fabric.prov.verbs.rxm.wire.Handshake;
import org.fabric.prov.verbs.rxm.wire.Handshake.Feature;
import org.fabric.prov.verbs.rxm.wire.Refusal;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.mesh.ConnectRequest;
import org.fabric.util.mesh.Credentials;
import org.fabric.util.mesh.Mesh;
import org.fabric.util.mesh.Rejection;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes an endpoint's connection requests. It refuses those of other protocols, and the mesh decides on the rest. */
public final class RxmListener {
    private static final Logger LOG = LoggerFactory.getLogger(RxmListener.class);
    /** With the default number of receives, this many peers that have gone hold 16 MiB. */
    private static final int MAX_RETAINED = 32;

    private final TransportHost host;
    private final Mesh<RxmLink> mesh;
    private final IntSupplier retainedCount;
    private final Statistics statistics;
    /** Whether a shortage has been reported, with no request accepted since. */
    private boolean starved;

    /** Takes what says how many peers have gone and left messages in their receive buffers. */
    public RxmListener(TransportHost host, Mesh<RxmLink> mesh, IntSupplier retainedCount, Statistics statistics) {
        this.host = host;
        this.mesh = mesh;
        this.retainedCount = retainedCount;
        this.statistics = statistics;
    }

    public void requested(CmRequest request) {
        Handshake handshake;
        try {
            handshake = Handshake.ofRequest(request.data());
        } catch (Violation violation) {
            refuse(request, violation);
            return;
        }
        Caller caller = new Caller(request, handshake);
        // libfabric cannot be made to ask for receipts, so each of its senders could leave messages that must be kept.
        if (!handshake.has(Feature.EXTENSION) && retainedCount.getAsInt() >= MAX_RETAINED) {
            caller.reject(Rejection.BUSY);
        } else {
            mesh.request(caller);
        }
    }

    private void refuse(CmRequest request, Violation violation) {
        request.reject(Refusal.UNCONNECTED.toBytes());
        // Refusals are logged ever more rarely, so that a peer cannot flood the log.
        if (Long.bitCount(statistics.count(Statistic.CONNECTIONS_REFUSED)) == 1) {
            LOG.warn(
                    "{} refused a connection from {}: it sent {}",
                    host.address().withoutSecret(),
                    request.from(),
                    violation.getMessage());
        }
    }

    /** A request of the right protocol, as the mesh sees it. */
    private final class Caller implements ConnectRequest<RxmLink> {
        private final CmRequest request;
        private final Handshake handshake;
        private final Address from;
        private final @Nullable Credentials credentials;

        Caller(CmRequest request, Handshake handshake) {
            this.request = request;
            this.handshake = handshake;
            from = SocketAddresses.withPort(request.from(), handshake.port());
            credentials = Credentials.read(request.data(), Handshake.REQUEST_SIZE);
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
            return handshake.token();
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
                link.answer(request, handshake, credentials != null);
                starved = false;
            } catch (FabricException shortage) {
                reject(Rejection.BUSY);
                postpone(link, shortage);
            }
        }

        @Override
        public void reject(Rejection why) {
            byte[] data = Handshake.rejection(true);
            request.reject(credentials == null ? data : why.appendTo(data));
        }

        /** A shortage may pass, and the peer dials again. One fault stands for all its tries. */
        private void postpone(RxmLink link, FabricException shortage) {
            if (link.isToItself()) {
                mesh.fail(link, Failure.of(shortage));
                return;
            }
            mesh.withdrawn(link);
            if (!starved) {
                starved = true;
                String what = "cannot accept a connection from " + from + " yet: " + shortage.getMessage();
                host.fault(null, new Failure(shortage.code(), what));
            }
        }
    }
}
