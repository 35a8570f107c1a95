package org.fabric.util.endpoint.receive;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.fabric.util.endpoint.ConnectionHost;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.InOrderDelivery;
import org.fabric.util.endpoint.MessageBytes;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.endpoint.operation.Bindings;
import org.fabric.util.endpoint.operation.OperationIndex;
import org.fabric.util.endpoint.operation.OperationPool;
import org.fabric.util.endpoint.operation.Reporter;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.endpoint.source.Sources;
import org.fabric.util.progress.Engine;
import org.fabric.util.progress.Timer;

/**
 * The receiving side of an endpoint as its transports reach it. A message goes to a receive, waits for one within the
 * limits on memory, or is refused so that its sender is held back. The methods are those of {@link TransportHost}.
 */
public final class Inbox {
    final PendingReceives pending;
    final PostedReceives posted;
    final UnexpectedQueue unexpected;
    final RevocableMatches revocable = new RevocableMatches();
    final Matcher matcher;

    private final UnexpectedPool pool;
    private final ReceiveReclaimer reclaimer;
    private final Prefetcher prefetcher;
    private final OperationIndex index;
    private final BufferedBytes arrived = new BufferedBytes();

    public Inbox(Engine engine, Reporter reporter, Sources sources, Bindings bindings) {
        long limit = engine.settings().unexpectedLimit();
        index = bindings.index();
        pending = new PendingReceives(reporter, bindings);
        posted = new PostedReceives(pending, index);
        pool = new UnexpectedPool(limit);
        unexpected = new UnexpectedQueue(pool, sources);
        matcher = new Matcher(posted, unexpected, revocable);
        reclaimer = new ReceiveReclaimer(engine.clock(), pending, posted, unexpected, revocable, matcher, limit);
        prefetcher = new Prefetcher(pending, unexpected, pool);
    }

    /** Returns what its engine must run by the clock. */
    public List<Timer> timers() {
        return List.of(reclaimer, prefetcher);
    }

    public boolean deliver(SourceState source, Envelope envelope, ByteBuffer bytes, int at, boolean force) {
        if (source.isEvicted()) {
            return true;
        }
        if (!posted.isEmpty()) {
            if (!force && isHeldBack(source, envelope)) {
                return false;
            }
            if (match(source, envelope, arrived.at(bytes, at))) {
                return true;
            }
        }
        return keep(source, envelope, bytes, at, force);
    }

    public boolean deliverIfAwaited(SourceState source, Envelope envelope, MessageBytes bytes) {
        return !source.isEvicted() && !isHeldBack(source, envelope) && match(source, envelope, bytes);
    }

    public InOrderDelivery inOrderDelivery(SourceState source) {
        return new RingDelivery(source, posted, pending, revocable);
    }

    public boolean announce(SourceState source, Envelope envelope, Rendezvous rendezvous, boolean force) {
        if (source.isEvicted()) {
            Rendezvous.Control.discard(rendezvous);
            return true;
        }
        if (!force && isHeldBack(source, envelope)) {
            return false;
        }
        if (matcher.fetch(source, envelope, rendezvous, unexpected.nextArrival())) {
            return true;
        }
        if (!force && !mayWait(source, envelope, 0)) {
            return false;
        }
        unexpected.add(source, envelope, rendezvous);
        reclaimer.messageWaits();
        return true;
    }

    public void startIfAwaited(SourceState source, Envelope envelope, Rendezvous rendezvous) {
        if (!source.isEvicted() && !isHeldBack(source, envelope)) {
            matcher.fetch(source, envelope, rendezvous, unexpected.nextArrival());
        }
    }

    public boolean wouldTake(SourceState source, Envelope envelope) {
        return posted.accept(source, envelope.isTagged(), envelope.tag())
                ? !isHeldBack(source, envelope)
                : mayWait(source, envelope, (int) envelope.length());
    }

    public void prefetch(Rendezvous rendezvous) {
        if (Rendezvous.Control.placeOf(rendezvous) instanceof UnexpectedMessage message) {
            prefetcher.add(message);
        }
    }

    public void withdraw(Rendezvous rendezvous, Failure why) {
        unexpected.withdraw(rendezvous, why);
    }

    public boolean isAtLimit() {
        return !pool.hasRoom(0);
    }

    public boolean canOverdraw() {
        return !pending.isQueueFull() && pool.canOverdraw();
    }

    public boolean canOverdrawForAnswer() {
        return !pending.isQueueFull() && pool.canOverdrawTwice();
    }

    public long overdraft() {
        return pool.overdraft();
    }

    /** See {@link ConnectionHost#arrived}. */
    public static void arrived(Operation operation, Envelope envelope, boolean write) {
        Receive receive = (Receive) operation;
        if (write) {
            receive.becomeRemoteWrite();
        }
        receive.describe(envelope);
        receive.reportNamedSender();
        receive.complete();
    }

    /** Ends the posted receives that name a source. */
    public void failReceivesFrom(SourceState source, Failure why) {
        if (source.isAwaited()) {
            posted.naming(source).forEach(receive -> receive.abort(why));
        }
    }

    /** Drops the waiting messages of a source, other than those that the application has claimed. */
    public void discardAllFrom(SourceState source) {
        unexpected.discardAllFrom(source);
    }

    /** Makes the posted receives that name one source wait for another. */
    public void redirect(SourceState source, SourceState replacement) {
        for (Receive receive : posted.naming(source)) {
            receive.unpost();
            receive.source = replacement;
            matcher.post(receive);
        }
    }

    /** See {@link OperationPool#inspect}. */
    public boolean inspect() {
        return pending.inspect();
    }

    /** Ends every receive and drops every message, once the transports have closed. */
    public void close(Failure why) {
        // This also makes the domain forget the ring.
        index.materializeAll();
        pending.failAll(why);
        unexpected.clear();
    }

    public void statistics(ObjLongConsumer<String> sink) {
        sink.accept("pending.receives", pending.count());
        pool.statistics(sink);
        reclaimer.statistics(sink);
        sink.accept("prefetched.bytes", prefetcher.heldBytes());
    }

    private boolean match(SourceState source, Envelope envelope, MessageBytes bytes) {
        return (revocable.isEmpty() && posted.deliver(source, envelope, bytes))
                || matcher.deliver(source, envelope, bytes);
    }

    /** Keeps a message that no receive accepts, if it may wait. */
    private boolean keep(SourceState source, Envelope envelope, ByteBuffer bytes, int at, boolean force) {
        if (unexpected.hasRoom(source, (int) envelope.length())) {
            unexpected.addWithinLimit(source, envelope, bytes, at);
        } else if (force || mayPassLimit(source, envelope)) {
            unexpected.add(source, envelope, bytes, at);
        } else {
            return false;
        }
        reclaimer.messageWaits();
        return true;
    }

    private boolean mayWait(SourceState source, Envelope envelope, int length) {
        return unexpected.hasRoom(source, length) || mayPassLimit(source, envelope);
    }

    /** A message that would get a stalled sender's receive passes the limit, or a full pool would starve its sender. */
    private boolean mayPassLimit(SourceState source, Envelope envelope) {
        return reclaimer.wouldServe(source, envelope) && pool.canOverdraw();
    }

    /** A multi-receive makes completions that no call has made room for. */
    private boolean isHeldBack(SourceState source, Envelope envelope) {
        return pending.isQueueFull()
                && posted.findInTable(source, envelope.isTagged(), envelope.tag()) instanceof MultiReceive;
    }
}
