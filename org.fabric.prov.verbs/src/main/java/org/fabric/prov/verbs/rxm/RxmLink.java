package org.fabric.prov.verbs.rxm;

import static java.util.Objects.requireNonNull;

import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.Arrival;
import org.fabric.prov.verbs.device.Connection;
import org.fabric.prov.verbs.device.DeviceError;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.prov.verbs.device.Request;
import org.fabric.prov.verbs.rxm.wire.Greeting;
import org.fabric.prov.verbs.rxm.wire.Greeting.Feature;
import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.prov.verbs.rxm.wire.PacketType;
import org.fabric.prov.verbs.rxm.wire.Refusal;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Source;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.mesh.Credentials;
import org.fabric.util.mesh.Link;
import org.fabric.util.mesh.Rejection;
import org.fabric.util.progress.LivenessMonitor;
import org.fabric.util.transfer.IdTable;
import org.fabric.util.transfer.Violation;
import org.fabric.util.verbs.Slab;
import org.fabric.util.verbs.WorkStatus;
import org.jspecify.annotations.Nullable;

/** One peer: its connection, from the first attempt to the end, and the parts that use it. */
final class RxmLink extends Link implements Connection.Listener {
    final RxmTransport transport;
    final IdTable<Transfer> transfers = new IdTable<>();
    final Outbox outbox = new Outbox(this);
    final Lane lane = new Lane(this);
    final Assembly assembly;

    /** An inject was turned down, and its caller may be asleep. */
    boolean refused;

    // Whether it is in the lists of the scheduler.
    boolean scheduled;
    boolean blocked;

    private final LivenessMonitor.Entry entry;
    private final HandshakeMonitor handshake;
    private @Nullable Greeting own;
    private @Nullable Greeting peer;
    private @Nullable Connection connection;
    private @Nullable Intake intake;
    private @Nullable Slab ring;
    private @Nullable Pipe pipe;
    private @Nullable Credits credits;
    private boolean extended;
    private boolean failed;

    RxmLink(RxmTransport transport, Source source) {
        super(transport.mesh, source);
        this.transport = transport;
        assembly = new Assembly(this);
        entry = transport.monitor.entry(this::isNeeded, this::probe);
        handshake = new HandshakeMonitor(this);
    }

    @Override
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        return outbox.inject(tagged, tag, hasData, data, buffer, offset, length);
    }

    @Override
    public boolean post(Operation operation) {
        switch (operation.kind()) {
            case SEND -> transport.pools.sends.take().start(this, operation);
            case ATOMIC -> transport.pools.atomics.take().start(this, operation);
            default -> transport.pools.accesses.take().start(this, operation);
        }
        outbox.pump();
        return true;
    }

    @Override
    public void awaited() {
        if (entry.watch()) {
            transport.host.engine().wakeWaiters();
        }
    }

    @Override
    protected void dial() {
        try {
            allocate();
            connection = transport.adapter.dial(
                    callingAddress(transport.address()), source().address(), shape(), transport.access, this);
        } catch (FabricException e) {
            free();
            throw e;
        }
        transport.count(Statistic.CONNECTIONS_DIALED);
        requireNonNull(intake).postAll();
        own = transport.greeting(token());
        connection.connect(credentials().appendTo(own.toRequest()));
        handshake.start();
    }

    /** Accepts a request that the mesh has admitted. */
    void answer(Request request, Greeting greeting, boolean withCredentials) {
        allocate();
        connection = transport.adapter.answer(request, shape(), transport.access, this);
        peer = greeting;
        transport.count(Statistic.CONNECTIONS_ACCEPTED);
        requireNonNull(intake).postAll();
        own = transport.greeting(token());
        connection.accept(withCredentials ? credentials().appendTo(own.toAccept()) : own.toAccept());
        handshake.start();
    }

    /** Returns whether an {@link #answer} that has thrown can be left for later. An endpoint's own cannot. */
    boolean canPostpone() {
        return connection == null && !source().address().equals(transport.address());
    }

    @Override
    protected void hangUp() {
        connection().close();
        dropAttempt();
    }

    /** The kernel reports a predecessor that has closed or died. A probe finds one whose host has restarted. */
    @Override
    protected void challenged() {
        probe();
    }

    @Override
    public void established(byte[] data) {
        handshake.stop();
        if (peer == null) {
            try {
                peer = Greeting.ofAccept(data);
            } catch (Violation violation) {
                String what = source() + " is no ofi_rxm endpoint: it accepted with " + violation.getMessage();
                transport.mesh.fail(this, new Failure(ErrorCode.PROTOCOL_ERROR, what));
                return;
            }
            if (!transport.mesh.accepted(this, Credentials.read(data, Greeting.ACCEPT_SIZE))) {
                return;
            }
        }
        extended = peer.has(Feature.EXTENSION);
        outbox.needsReceipts = peer.has(Feature.FULL);
        outbox.demandsReceipts = extended && own().has(Feature.FULL);
        credits = extended
                ? Credits.extended(transport.receiveDepth, peer.receives())
                : Credits.plain(transport.receiveDepth, peer.has(Feature.CREDITS));
        transport.probeAllPeers();
        pipe = new Pipe(this, connection().pair(), requireNonNull(ring));
        transport.mesh.established(this, peer.token());
        if (extended && (own().servesRdma() || peer.servesRdma())) {
            lane.open();
        }
        schedule();
    }

    @Override
    public void transmitted(int id) {
        pipe().transmitted();
    }

    @Override
    public void received(int id, Arrival arrival) {
        requireNonNull(intake).arrived(id, arrival);
    }

    @Override
    public Failure failed(int id, boolean receive, DeviceError error) {
        if (receive) {
            return error.explain("a receive from " + source());
        }
        Failure why = pipe().explain(error);
        if (pipe().oldestTransfer() instanceof Access access && error.status() != WorkStatus.RETRIES_EXCEEDED) {
            access.refused(why);
        }
        return why;
    }

    @Override
    public void rejected(byte[] data) {
        dropAttempt();
        if (Greeting.saysRedundant(data)) {
            transport.mesh.rejected(this, Rejection.read(data, Greeting.REJECT_SIZE));
        } else if (Refusal.of(data).orElse(null) == Refusal.CONNECTED) {
            String what = "connection refused: " + source() + " " + Refusal.CONNECTED.text();
            transport.mesh.fail(this, new Failure(ErrorCode.CONNECTION_REFUSED, what));
        } else {
            ended(new Failure(
                    ErrorCode.CONNECTION_REFUSED,
                    "it refused the connection; it may have closed, be no ofi_rxm endpoint, be short of resources, or"
                            + " have another FI_OFI_RXM_BUFFER_SIZE"));
        }
    }

    @Override
    public void ended(Failure why) {
        if (isAnswering()) {
            // A request that was given up says nothing of its sender, which may only have run out of patience.
            dropAttempt();
            transport.mesh.withdrawn(this);
            return;
        }
        if (peer == null && handshake.isWorthRepeating(why)) {
            dropAttempt();
            transport.mesh.deferred(this);
            return;
        }
        lane.halt();
        transport.mesh.fail(
                this,
                why.code() == ErrorCode.PROTOCOL_ERROR
                        ? why
                        : Failure.peerGone(source().address(), "is out of reach (" + why.message() + ")"));
    }

    @Override
    protected void release(Failure why) {
        failed = true;
        handshake.stop();
        if (connection != null) {
            connection.close();
        }
        lane.close();
        if (!transport.isClosed()) {
            transport.count(Statistic.PEERS_FAILED);
            retryHeld();
        }
        assembly.fail(why);
        transfers.toList().forEach(transfer -> transfer.fail(why));
        if (outbox.injects() > 0) {
            transport.host.fault(
                    source(),
                    new Failure(why.code(), outbox.injects() + " injected messages may be lost: " + why.message()));
        }
        free();
    }

    /** Stops the connection now, and ends the link at the next progress. */
    void cut(Failure why) {
        if (!failed) {
            connection().abort(why);
            connection().pair().stop();
        }
    }

    /** Cuts a peer off that cannot be told of the end of one transfer. */
    void cutFor(Failure why) {
        cut(new Failure(
                why.code(),
                "libfabric cannot be told that a transfer under way has ended, and one was " + why.message()));
    }

    /** Keeps the device from the memory of every RDMA that it has been given. */
    void stopRdma(Failure why) {
        if (failed) {
            return;
        }
        if (extended) {
            lane.halt();
        } else {
            cutFor(why);
            // Some drivers copy a short read's bytes only when its completion is polled.
            connection().pair().halt();
        }
    }

    /** Has the scheduler look at its queues. */
    void schedule() {
        if (!scheduled) {
            transport.scheduler.add(this);
        }
    }

    /** Returns how many requests that were held back have now been taken. */
    int retryHeld() {
        return intake == null ? 0 : intake.retry();
    }

    int heldCount() {
        return intake == null ? 0 : intake.heldCount();
    }

    /** Tries the peer's device, unless a request is doing so. If that does not answer, the connection ends. */
    int probe() {
        if (isUp() && isIdle()) {
            transport.count(Statistic.PROBES);
            pipe().probe(connection());
        } else if (isUp() && extended) {
            connection().expectAnswer();
        }
        return 0;
    }

    private boolean isNeeded() {
        boolean outOfCredits = credits != null && !credits.allow(PacketType.EAGER);
        return !failed && (transfers.size() > 0 || outOfCredits || assembly.isActive() || source().isAwaited());
    }

    boolean wantsReceipt(Packet last) {
        return extended && last.wantsReceipt();
    }

    /** Returns whether a message's sender has gone in the belief that it has arrived, so that it must be kept. */
    boolean mustKeep(Packet last) {
        return failed && !wantsReceipt(last) && !outbox.demandsReceipts;
    }

    Intake intake() {
        return requireNonNull(intake);
    }

    /** Returns whether the device has none of its packets to send. */
    boolean isIdle() {
        return pipe == null || pipe.isIdle();
    }

    boolean isUp() {
        return pipe != null && !connection().isEnding();
    }

    /** A peer that has heard from this end must be able to use its regions, even if this end then stops polling. */
    boolean takesRequests() {
        return isUp() && !(lane.isStarting() && own().servesRdma());
    }

    boolean hasFailed() {
        return failed;
    }

    boolean isExtended() {
        return extended;
    }

    boolean peerHas(Feature feature) {
        return requireNonNull(peer).has(feature);
    }

    int connectionNumber() {
        return requireNonNull(peer).connection();
    }

    Connection connection() {
        return requireNonNull(connection);
    }

    Credits credits() {
        return requireNonNull(credits);
    }

    Pipe pipe() {
        return requireNonNull(pipe);
    }

    /** Returns where RDMA goes, or null if that must wait. */
    @Nullable
    Pipe rdmaPipe() {
        return extended ? lane.pipe() : pipe;
    }

    private boolean isAnswering() {
        return peer != null && pipe == null && !source().address().equals(transport.address());
    }

    private void dropAttempt() {
        handshake.stop();
        peer = null;
        connection = null;
    }

    private Greeting own() {
        return requireNonNull(own);
    }

    private QueuePair.Shape shape() {
        return new QueuePair.Shape(transport.sendDepth, transport.receiveDepth, 1);
    }

    private void allocate() {
        if (intake == null) {
            intake = new Intake(this, transport.receiveDepth);
        }
        if (ring == null) {
            ring = transport.memory.openSlab(1, Pipe.RING_BYTES);
        }
    }

    private void free() {
        if (intake != null) {
            intake.close();
            intake = null;
        }
        if (ring != null) {
            ring.close();
            ring = null;
        }
    }
}
