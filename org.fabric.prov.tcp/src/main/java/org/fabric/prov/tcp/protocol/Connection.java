package org.fabric.prov.tcp.protocol;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.TimeUnit;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.tcp.stream.ByteStream;
import org.fabric.prov.tcp.stream.HostMonitor;
import org.fabric.prov.tcp.stream.Interest;
import org.fabric.prov.tcp.stream.Poller;
import org.fabric.prov.tcp.stream.ReadCoalescer;
import org.fabric.prov.tcp.stream.StreamWriter;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.PartingLink;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.libc.Errno;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.progress.Engine;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The traffic with one peer over one stream. It decides when the stream is read and written, and leads it through the
 * {@link ConnectionState}s. What the frames mean is left to its parts.
 */
public final class Connection implements Poller.Pollable {
    /** The most reads in one turn, so that a flood from one peer does not starve the rest. */
    private static final int READS_PER_TURN = 16;

    /** Enough reads to empty any socket's buffer. */
    private static final int READS_TO_THE_END = 4096;

    /** How soon to look again at what the kernel does not announce, such as that the last bytes have left. */
    private static final long RECHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    private final ByteStream stream;
    private final Dialect dialect;
    private final Owner owner;
    private final TransportHost host;
    private final Source peer;
    private final Statistics statistics;
    private final Sender sender;
    private final Receiver receiver;
    private final ReadCoalescer coalescer;
    private final Poller.Entry polling;
    private final HostMonitor.Entry liveness;
    private final Interest interest;

    private ConnectionState state = ConnectionState.OPEN;

    /** Why it has broken, or null if it has not. */
    private @Nullable Failure failure;

    /** The stream has not ended in order, so the peer may not have read all that its host had taken. */
    private boolean wasReset;

    /** Another endpoint may want the peer's address. */
    private boolean displaced;

    private boolean reading;

    /** The endpoint's side of a connection. */
    public interface Owner {
        /** Returns the failure for a peer that has gone. The detail completes a sentence about the peer. */
        Failure gone(String detail);

        /** Closes the connection, and fails its peer. */
        void ended(Failure why);
    }

    Connection(
            ByteStream stream,
            Dialect dialect,
            RequestQueue requests,
            Owner owner,
            TransportHost host,
            DomainResources domain,
            Spool spool,
            Statistics statistics) {
        this.stream = stream;
        this.dialect = dialect;
        this.owner = owner;
        this.host = host;
        this.statistics = statistics;
        peer = requests.peer();
        coalescer = domain.newReadCoalescer();
        interest = new Interest(stream, this::onEvents);
        polling = domain.poller.entry(this);
        liveness = domain.hostMonitor.entry(stream, () -> broke(Errno.ETIMEDOUT));
        Events events = new Events();
        sender = new Sender(
                dialect,
                requests,
                new StreamWriter(stream, domain.staging, events),
                domain.newAckPolicy(),
                statistics,
                events::abort);
        receiver = new Receiver(stream, dialect, host, peer, sender, domain.staging, spool, statistics, events);
        requests.frames().onAbandon(this::abandon);
    }

    /** See {@link Route#inject}. */
    public boolean inject(
            boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
        boolean accepted = sender.inject(tagged, tag, hasData, data, buffer, offset, length);
        updateWatch();
        return accepted;
    }

    /** Takes a send, write, read or atomic, which it ends through the endpoint. */
    public void post(Operation operation) {
        if (sender.post(operation)) {
            polling.schedule();
        } else {
            flush();
        }
    }

    /**
     * Returns whether closing would lose nothing. Input that meets a closed socket makes the kernel drop what it has not
     * delivered, so the kernel must be done too, unless the peer has confirmed everything.
     */
    public boolean isFlushed() {
        if (!sender.isSettled()) {
            return false;
        }
        if (state == ConnectionState.OPEN
                && liveness.isWatched()
                && (stream.hasUnsentBytes() || sender.hasInjectsAtRisk())) {
            polling.limitSleep(RECHECK_NANOS);
            return false;
        }
        return true;
    }

    /** See {@link Transport#drained()}. */
    public long drained() {
        return state == ConnectionState.CLOSED ? 0 : sender.drained() + receiver.responseProgress();
    }

    /** See {@link PartingLink#isQuiet()}. */
    public boolean isQuiet() {
        return state == ConnectionState.OPEN && !receiver.isStalled() && isFlushed();
    }

    /** See {@link PartingLink#signal}. */
    public void signal(int signals) {
        sender.replies().signal(signals);
        flush();
    }

    public boolean isBroken() {
        return failure != null;
    }

    /** Reads all that has arrived, which shows whether the stream has ended. */
    public void readAll() {
        if (state != ConnectionState.CLOSED) {
            read(READS_TO_THE_END, true);
        }
    }

    /** Has it close as soon as it is broken, whatever the limits, so that the peer's address is free for a successor. */
    public void makeWay() {
        displaced = true;
        runDeferredWork();
    }

    /** Fails whatever it carries, and closes the stream. It may be called again. */
    public void close(Failure why) {
        if (state == ConnectionState.CLOSED) {
            return;
        }
        if (state != ConnectionState.DRAINING) {
            failExchanges(why);
        }
        receiver.close(why);
        // Closing with unread input resets the connection, which drops what is still on its way out. So the input is
        // discarded, unless a reset is the only way to tell one of our peers that its injects are lost.
        if (state == ConnectionState.OPEN && (!dialect.isExtended() || sender.sendFinalAck())) {
            stream.discardInput();
        }
        state = ConnectionState.CLOSED;
        sender.close();
        polling.cancel();
        liveness.cancel();
        stream.close();
        statistics.connections--;
    }

    @Override
    public boolean pollInput() {
        return state == ConnectionState.OPEN
                && !receiver.isStalled()
                && !coalescer.isPausing()
                && read(READS_PER_TURN, false);
    }

    @Override
    public void setPolled(boolean polled) {
        interest.setPolled(polled);
        updateWatch();
    }

    @Override
    public boolean runDeferredWork() {
        if (state != ConnectionState.OPEN) {
            return state != ConnectionState.CLOSED && windDown(requireNonNull(failure));
        }
        // The application has polled again, and so is not about to answer.
        stream.uncork();
        boolean moved = receiver.isStalled() && read(READS_PER_TURN, false);
        receiver.releaseCredit();
        polling.limitSleep(receiver.probeIfHoldingBack());
        return flush() || moved || isBroken();
    }

    @Override
    public boolean hasDeferredWork() {
        return state == ConnectionState.OPEN ? receiver.awaitsRoom() : state != ConnectionState.CLOSED;
    }

    void start() {
        statistics.connections++;
        flush();
    }

    private void onEvents(int events) {
        if ((events & Engine.HANG_UP) != 0) {
            readAll();
            // A stalled reader has not seen the end, and learns later whether it was orderly.
            broke(Errno.EPIPE);
            runDeferredWork();
            return;
        }
        if ((events & Engine.OUTPUT) != 0) {
            sender.resume();
            updateWatch();
        }
        if ((events & Engine.INPUT) != 0 && !coalescer.isPausing()) {
            read(READS_PER_TURN, false);
        }
    }

    /** Reads, and then sends the replies to all those frames together. Returns whether anything has changed. */
    private boolean read(int maxReads, boolean toTheEnd) {
        boolean moved;
        reading = true;
        try {
            moved = receiver.read(maxReads, toTheEnd);
        } catch (Violation e) {
            owner.ended(statistics.violated(peer, e));
            return true;
        } finally {
            reading = false;
        }
        if (moved) {
            polling.heard();
            if (sender.reply() || receiver.awaitsRoom()) {
                polling.schedule();
            }
        }
        updateWatch();
        return moved || isBroken();
    }

    private boolean flush() {
        boolean moved = !reading && sender.flush();
        updateWatch();
        return moved;
    }

    /** Watches the stream for what the two halves now wait for. */
    private void updateWatch() {
        if (state == ConnectionState.OPEN) {
            try {
                interest.update(!receiver.isStalled(), sender.isBlocked());
            } catch (FabricException e) {
                becomeBroken(Failure.of(e));
            }
        }
    }

    /** A request that was waiting behind the abandoned one may be able to go now. */
    private void abandon(Frame frame, Failure why) {
        sender.abandon(frame, why);
        polling.schedule();
    }

    /** Hears that a call on the stream has failed. {@code EPIPE} stands for an orderly end. */
    private void broke(int errno) {
        wasReset |= errno != Errno.EPIPE;
        becomeBroken(owner.gone(
                switch (errno) {
                    case Errno.ECONNRESET, Errno.EPIPE -> "has closed its connection";
                    case Errno.ETIMEDOUT -> liveness.describeTimeout();
                    default -> "cannot be reached: " + Errno.text(errno);
                }));
    }

    private void becomeBroken(Failure why) {
        if (state == ConnectionState.OPEN) {
            state = ConnectionState.BROKEN;
            failure = why;
            sender.stop();
            stream.unwatch();
            polling.schedule();
        }
    }

    /** Takes what the peer has left, and moves on as far as that allows. Returns whether the state has changed. */
    private boolean windDown(Failure why) {
        readAll();
        if (state == ConnectionState.CLOSED) {
            return true;
        }
        if (!receiver.isStalledOnWholeFrame()) {
            owner.ended(why);
            return true;
        }
        // A full completion queue is soon read, and the peer's last answers may be behind the frame that waits for it.
        if (state == ConnectionState.DRAINING || host.isQueueFull()) {
            return false;
        }
        failExchanges(why);
        state = ConnectionState.DRAINING;
        return true;
    }

    /** Fails all that needs the peer to do its part. */
    private void failExchanges(Failure why) {
        // A peer that lives on still gets what its host has acknowledged. One that has gone may not have read that.
        InjectTracker injects = sender.injects();
        boolean maybeUnread = isBroken() && (wasReset || receiver.isStalled() || injects.peerHoldsMore());
        if (injects.inDoubt() > 0 && (maybeUnread || sender.hasInjectsAtRisk())) {
            String loss = "; of those that had left, the last " + injects.inDoubt() + " injected messages may be lost";
            host.fault(peer, new Failure(why.code(), why.message() + loss));
        }
        sender.failAll(why);
        receiver.failAnnounced(why);
    }

    /** What the two halves report, and what they ask. */
    private final class Events implements StreamWriter.Listener, Receiver.Listener {
        @Override
        public void wrote() {
            statistics.sendCalls++;
            coalescer.sent();
            liveness.watch();
        }

        @Override
        public void received(long count, boolean endsFrame) {
            coalescer.received(count, endsFrame);
        }

        @Override
        public void broke(int errno) {
            Connection.this.broke(errno);
        }

        @Override
        public void stalled() {
            statistics.stalls++;
        }

        @Override
        public void awaitsRest() {
            polling.limitSleep(RECHECK_NANOS);
        }

        @Override
        public void flushReplies() {
            flush();
        }

        @Override
        public void abort(Failure cause) {
            becomeBroken(new Failure(
                    ErrorCode.CONNECTION_ABORTED,
                    "the connection to " + peer + " was aborted, because a transfer has lost its memory and the peer"
                            + " cannot be told in another way (" + cause.message() + ")"));
        }

        @Override
        public boolean isAwaited() {
            return peer.isAwaited()
                    || sender.awaitsPeer()
                    || receiver.awaitsData()
                    || (state == ConnectionState.BROKEN && sender.injects().inDoubt() > 0);
        }

        @Override
        public boolean mustTakeAll() {
            return isBroken() && (displaced || peer.isAwaited());
        }
    }
}
