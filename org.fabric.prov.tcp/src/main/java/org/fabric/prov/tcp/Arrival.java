package org.fabric.prov.tcp;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.fabric.util.endpoint.Carrier;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.Source;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/**
 * A long message, from its announcement until a receive has its bytes. Mostly its sender holds those until they are
 * asked for. libfabric may send them unasked, and they are then spooled until a receive comes.
 */
final class Arrival extends Rendezvous implements Sink, Carrier {
    private final Dispatcher dispatcher;
    private final Hub hub;
    private final Source source;
    private final List<ByteBuffer> spooled = new ArrayList<>();

    /** 0 if the payload comes unasked. */
    private int ticket;

    private long length;
    private boolean confirm;

    /** Whether it has met a receive, or has been discarded. */
    private boolean taken;

    private boolean whole;
    private @Nullable Operation receive;

    Arrival(Dispatcher dispatcher, Hub hub, Source source) {
        this.dispatcher = dispatcher;
        this.hub = hub;
        this.source = source;
    }

    Arrival reset(int newTicket, long newLength, boolean wantsConfirmation) {
        ticket = newTicket;
        length = newLength;
        confirm = wantsConfirmation;
        taken = false;
        whole = false;
        return this;
    }

    boolean isTaken() {
        return taken;
    }

    long length() {
        return length;
    }

    @Override
    protected void start(Operation target) {
        receive = target;
        target.carriedBy(this);
        take();
    }

    /** The protocol cannot decline an offer, so the bytes are fetched and dropped. */
    @Override
    protected void discard() {
        take();
    }

    @Override
    public @Nullable Payload memory() {
        return receive == null ? null : receive.payload();
    }

    @Override
    public int keep(ByteBuffer bytes, int index, int count) {
        if (taken) {
            return count;
        }
        boolean force = dispatcher.connection.mustEnd();
        return force || hub.spool.couldHold(length) ? hub.spool.append(spooled, bytes, index, count, force) : 0;
    }

    @Override
    public void finish() {
        whole = true;
        dispatcher.streamed(confirm);
        if (taken) {
            complete();
        }
    }

    @Override
    public void cut() {
        dispatcher.cutShort();
        abandon(Failure.canceled(source + " closed the buffer of its send"));
        dispatcher.recycle(this);
    }

    @Override
    public void abandon(Failure why) {
        Operation operation = release();
        if (operation != null) {
            hub.host.fail(operation, why);
        }
    }

    @Override
    public long filled() {
        Payload memory = memory();
        return memory == null ? -1 : Math.min(memory.length(), dispatcher.connection.reader.filled(this));
    }

    /** Ends it, as its bytes will never come. */
    void fail(Failure why) {
        hub.host.withdraw(this, why);
        hub.spool.drain(spooled, null);
        abandon(why);
    }

    private void take() {
        taken = true;
        hub.spool.drain(spooled, memory());
        if (whole) {
            complete();
        } else if (ticket != 0) {
            dispatcher.clear(ticket);
        }
    }

    private void complete() {
        Operation operation = release();
        if (operation != null) {
            hub.host.complete(operation);
        }
        dispatcher.recycle(this);
    }

    private @Nullable Operation release() {
        Operation operation = receive;
        receive = null;
        return operation;
    }
}
