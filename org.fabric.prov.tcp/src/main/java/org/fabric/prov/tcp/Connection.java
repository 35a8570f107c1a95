package org.fabric.prov.tcp;

import java.util.function.IntConsumer;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.progress.Engine;
import org.fabric.util.transfer.Violation;
import org.jspecify.annotations.Nullable;

/**
 * The traffic with one peer over one socket. It takes operations before it has the socket.
 *
 * <p>A connection that breaks is only <i>doomed</i> at first, since that may happen deep in another call, and since
 * what the peer had sent is still to be read. The next poll ends it. Messages for which there is no room stay in the
 * socket, so that a dead peer costs no more memory than a live one, until the application depends on its end.
 */
final class Connection {
    /** The most reads in one turn, so that a flood from one peer does not starve the rest. */
    private static final int READS_AT_ONCE = 16;

    /** Enough to empty any socket's buffer. */
    private static final int READS_TO_THE_END = 4096;

    final Hub hub;
    final Source source;
    final Outbox outbox;
    final Credits credits;
    final Writer writer;
    final Reader reader;
    final Moderator moderator;

    /** Whether the {@link Poller} has it among its chores. */
    boolean scheduled;

    /** Whether the {@link Watchdog} has it. */
    boolean watched;

    private final Owner owner;
    private final Dispatcher dispatcher;
    private final IntConsumer handler = this::ready;
    private Dialect dialect = Dialect.PLAIN;
    private int socket = -1;
    private int interest;
    private boolean reading;
    private @Nullable Failure doom;

    /** The stream has not ended in order, so the peer may not have read all that its host took. */
    private boolean reset;

    /** Another endpoint may want the address of its dead peer. */
    private boolean displaced;

    /** The endpoint's side of a connection. */
    interface Owner {
        /** Returns the failure for a peer that has gone. */
        Failure gone(String detail);

        /** Closes the connection, and fails its source. */
        void ended(Failure why);
    }

    Connection(Hub hub, Source source, Owner owner) {
        this.hub = hub;
        this.source = source;
        this.owner = owner;
        moderator = new Moderator(hub.poller.readPauseNanos);
        outbox = new Outbox(this);
        credits = new Credits(this, outbox);
        writer = new Writer(this, outbox);
        dispatcher = new Dispatcher(this, outbox);
        reader = new Reader(this, dispatcher);
    }

    /** Takes over a socket whose greetings are done, and sends what has been waiting. */
    void open(int connected, Dialect agreed) {
        socket = connected;
        dialect = agreed;
        hub.connections++;
        hub.poller.watchdog.prepare(socket);
        if (isExtended()) {
            // What the peer has sent on credit then arrives even if it closes before this side polls.
            TcpSockets.makeRoom(socket, 2 * Credits.WINDOW);
        }
        updateInterest();
        flush();
    }

    boolean isOpen() {
        return socket >= 0;
    }

    boolean canWrite() {
        return socket >= 0 && doom == null;
    }

    int socket() {
        return socket;
    }

    Dialect dialect() {
        return dialect;
    }

    boolean isExtended() {
        return dialect == Dialect.EXTENDED;
    }

    /** Returns whether the endpoint waits for something that only the peer's next frames can bring. */
    boolean isAwaited() {
        return source.isAwaited()
                || outbox.awaitsPeer()
                || dispatcher.awaitsPayload()
                || (doom != null && !outbox.isSevered() && outbox.tracker.inDoubt() > 0);
    }

    /** Returns whether all that a dead peer has left must be taken now, whatever the limits. */
    boolean mustEnd() {
        return doom != null && (displaced || source.isAwaited());
    }

    boolean isDoomed() {
        return doom != null;
    }

    /** Has it end as soon as it is doomed, so that its address is free for a successor. */
    void makeWay() {
        displaced = true;
        attend();
    }

    /** See {@link org.fabric.util.endpoint.Transport#drained()}. */
    long drained() {
        return isOpen() ? writer.drained() + outbox.succeeded() + reader.filled(outbox.answers()) : 0;
    }

    /** Sends what the outbox has. Replies to the frames of one read leave together, after it. */
    void flush() {
        if (!reading) {
            writer.flush();
        }
    }

    /** Has the next poll attend to it. */
    void schedule() {
        hub.poller.schedule(this);
    }

    /** Reads without knowing that there is input, and returns whether there was any. */
    boolean poll() {
        return doom == null && !reader.isStalled() && !moderator.isPausing() && read(READS_AT_ONCE, false);
    }

    /** Reads all that has arrived. */
    void drain() {
        if (isOpen()) {
            read(READS_TO_THE_END, true);
        }
    }

    /** Does what waited for a poll or for room, and returns whether anything moved. */
    boolean attend() {
        if (!isOpen()) {
            return false;
        }
        if (doom != null) {
            return windDown(doom);
        }
        boolean moved = reader.isStalled() && read(READS_AT_ONCE, false);
        credits.reconsider();
        return writer.flush() || moved || doom != null;
    }

    boolean hasChores() {
        return isOpen() && (doom != null || reader.isStalled() || credits.isWithholding());
    }

    /**
     * Returns whether closing would lose nothing. Input that meets a closed socket makes the kernel drop what it has
     * not delivered, so the kernel must be done too, unless the peer has confirmed it all.
     */
    boolean isFlushed() {
        if (!outbox.isSettled() || (canWrite() && writer.isBlocked())) {
            return false;
        }
        if (!canWrite() || !watched) {
            return true;
        }
        if (!hub.poller.watchdog.inspect(this).hasUnsent() && !writer.hasDataAtRisk()) {
            return true;
        }
        hub.poller.linger();
        return false;
    }

    /** Dooms it, after a call on its socket has failed. {@code EPIPE} stands for an orderly end. */
    void broke(int errno) {
        reset |= errno != Errno.EPIPE;
        doom(owner.gone(
                switch (errno) {
                    case Errno.ECONNRESET, Errno.EPIPE -> "has closed its connection";
                    case Errno.ETIMEDOUT -> hub.poller.watchdog.silence();
                    default -> "cannot be reached: " + Errno.text(errno);
                }));
    }

    /** Dooms it, as libfabric's protocol has no way to take back a transfer whose memory has gone. */
    void giveUp() {
        doom(new Failure(
                ErrorCode.CONNECTION_ABORTED,
                "the connection to " + source
                        + " was aborted: a buffer or region was closed during a transfer, which a peer"
                        + " that uses libfabric cannot be told in another way"));
    }

    /** Dooms it, so that the peer does not take a frame for whole whose last bytes have vanished. */
    void abort(Failure damage) {
        doom(new Failure(
                ErrorCode.CONNECTION_ABORTED,
                "the connection to " + source + " was aborted, as a transfer had gone too far to be taken back when "
                        + damage.message()));
    }

    /** Watches for what the reader and the writer now wait for. */
    void updateInterest() {
        int wanted =
                Engine.HANG_UP | (reader.isStalled() ? 0 : Engine.INPUT) | (writer.isBlocked() ? Engine.OUTPUT : 0);
        if (wanted != interest && canWrite()) {
            interest = wanted;
            try {
                hub.poller.engine.watch(socket, wanted, handler);
            } catch (FabricException e) {
                doom(Failure.of(e));
            }
        }
    }

    /** Fails whatever it carries, and frees its socket. It may be called again. */
    void close(Failure why) {
        sever(why);
        dispatcher.close(why);
        if (isOpen()) {
            takeLeave();
            reader.close();
            writer.close();
            hub.connections--;
            hub.poller.forget(this);
            hub.poller.engine.unwatch(socket);
            Libc.close(socket);
            socket = -1;
        }
    }

    private void ready(int events) {
        if ((events & Engine.HANG_UP) != 0) {
            drain();
            if (isOpen()) {
                // If the reader is stalled, it learns later whether the end was orderly.
                broke(Errno.EPIPE);
                attend();
            }
            return;
        }
        if ((events & Engine.OUTPUT) != 0) {
            writer.unblock();
        }
        if ((events & Engine.INPUT) != 0 && !moderator.isPausing()) {
            read(READS_AT_ONCE, false);
        }
    }

    private boolean read(int reads, boolean exhaustively) {
        boolean moved;
        reading = true;
        try {
            moved = reader.read(reads, exhaustively);
        } catch (Violation e) {
            owner.ended(hub.violated(source, e));
            return true;
        } finally {
            reading = false;
        }
        credits.setHolding(reader.hasStashedFrame());
        if (moved) {
            hub.poller.heard(this);
            writer.flush();
        }
        updateInterest();
        return moved || doom != null;
    }

    private void doom(Failure why) {
        if (canWrite()) {
            doom = why;
            hub.poller.engine.unwatch(socket);
            schedule();
        }
    }

    private boolean windDown(Failure why) {
        drain();
        if (!isOpen()) {
            return true;
        }
        if (!reader.holdsFrame()) {
            owner.ended(why);
            return true;
        }
        // A full queue is soon read, and the peer's last answers may be behind it.
        if (outbox.isSevered() || hub.host.isQueueFull()) {
            return false;
        }
        sever(why);
        return true;
    }

    /** A peer that lives on still gets what its host has acknowledged. One that has gone may not have read that. */
    private void reportLoss(Failure why) {
        long count = outbox.tracker.inDoubt();
        boolean unread = doom != null && (reset || reader.isStalled() || outbox.tracker.peerHoldsMore());
        if (count > 0 && (unread || writer.hasDataAtRisk())) {
            String loss = "; of those that had left, the last " + count + " injected messages may be lost";
            hub.host.fault(source, new Failure(why.code(), why.message() + loss));
        }
    }

    /**
     * Closing a socket with unread input resets the connection, which drops what is still on its way out. So the input
     * is discarded, unless the reset is the only way to tell one of ours that its injects are lost.
     */
    private void takeLeave() {
        if (doom != null) {
            return;
        }
        Frame receipt = outbox.frame(Header.RECEIPT);
        credits.stamp(receipt);
        receipt.flags = Header.HOLDS_MORE;
        if (!isExtended() || writer.sendLast(receipt)) {
            TcpSockets.discardInput(socket);
        }
        outbox.recycle(receipt);
    }

    /** Fails all that needs the peer's part. */
    private void sever(Failure why) {
        if (isOpen() && !outbox.isSevered()) {
            reportLoss(why);
        }
        outbox.sever(why, writer.drop());
        dispatcher.sever(why);
    }
}
