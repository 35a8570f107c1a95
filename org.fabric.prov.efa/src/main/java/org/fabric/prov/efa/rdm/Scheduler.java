package org.fabric.prov.efa.rdm;

import java.util.ArrayDeque;
import org.fabric.util.progress.Driver;

/** The links that cannot go on for now, by what they wait for. */
final class Scheduler {
    private final RdmTransport transport;

    /** For room in the send queue. */
    private final ArrayDeque<Link> starved = new ArrayDeque<>();

    /** For the application to make room for a message. */
    private final ArrayDeque<Backlog> blocked = new ArrayDeque<>();

    /** For the time to try a receiver again. */
    private final ArrayDeque<Outbox> backingOff = new ArrayDeque<>();

    private boolean congested;
    private boolean pumpDue;

    Scheduler(RdmTransport transport) {
        this.transport = transport;
    }

    void starved(Link link) {
        if (!link.starved) {
            link.starved = true;
            starved.addLast(link);
        }
    }

    /** Has a link pumped at the next progress, although the device has made no room. */
    void soon(Link link) {
        starved(link);
        pumpDue = true;
    }

    void blocked(Backlog backlog) {
        blocked.addLast(backlog);
    }

    void backingOff(Outbox outbox) {
        backingOff.addLast(outbox);
    }

    /** Returns whether so much waits for the application that senders have to be stopped, which stops them all. */
    boolean isCongested() {
        return congested;
    }

    void pumpStarved() {
        for (int left = starved.size(); left > 0 && !transport.channel.slots.isFull(); left--) {
            Link link = starved.removeFirst();
            link.starved = false;
            link.pump();
        }
    }

    int retryBlocked() {
        int work = 0;
        if (pumpDue) {
            pumpDue = false;
            pumpStarved();
            work++;
        }
        long credited = 0;
        long uncredited = 0;
        for (int left = blocked.size(); left > 0; left--) {
            Backlog backlog = blocked.removeFirst();
            work += backlog.retry();
            if (backlog.isCredited()) {
                credited += backlog.blockedBytes();
            } else {
                uncredited += backlog.blockedBytes();
            }
        }
        congested = transport.budget.isCongested(credited, uncredited + transport.host.overdraft());
        return work;
    }

    int tick(long nanoTime) {
        int work = 0;
        for (int left = backingOff.size(); left > 0; left--) {
            Outbox outbox = backingOff.removeFirst();
            if (outbox.resendIfDue(nanoTime) > 0) {
                backingOff.addLast(outbox);
            } else {
                work++;
            }
        }
        return work;
    }

    long nanosLeft(long nanoTime) {
        long nanos = Driver.FOREVER;
        for (int left = backingOff.size(); left > 0; left--) {
            Outbox outbox = backingOff.removeFirst();
            nanos = Math.min(nanos, outbox.nanosLeft(nanoTime));
            backingOff.addLast(outbox);
        }
        return nanos;
    }
}
