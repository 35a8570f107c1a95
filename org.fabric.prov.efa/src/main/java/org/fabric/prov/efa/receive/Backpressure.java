package org.fabric.prov.efa.receive;

import java.util.ArrayDeque;
import org.fabric.prov.efa.heap.HeapBudget;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.progress.Driver;

/**
 * Slows senders down when the application does not keep up. It offers the application again the requests that it has
 * refused, and knows two levels of trouble:
 *
 * <ul>
 *   <li>The endpoint is <em>under pressure</em> while it has no room for unexpected messages. Peers that speak the
 *       extension are told so. They then keep little under way, and their sends complete only once taken, so what a
 *       sender leaves behind can be dropped. Messages that have a receive still get through.
 *   <li>It is <em>congested</em> when too much waits all the same, as it may from libfabric's peers. The endpoint then
 *       withholds its receive buffers, which stops every sender.
 * </ul>
 */
public final class Backpressure {
    /** How long the pressure must have been gone before peers are told, so that they are not told at every message. */
    private static final long CALM_NANOS = 100_000_000;

    private final TransportHost host;
    private final HeapBudget heap;
    private final Runnable onPressureChange;
    private final ArrayDeque<Blocked> blocked = new ArrayDeque<>();
    private boolean underPressure;
    private boolean congested;
    private boolean fullSinceTick;
    private long lastFullNanos;

    /** The requests of one peer that wait for the application. */
    interface Blocked {
        /** Offers them again, and returns how many were taken. If some are left, it adds itself again. */
        int retry();

        long blockedBytes();

        /** Returns whether credits hold their sender back. */
        boolean isCredited();
    }

    /** {@code onPressureChange} is run whenever {@link #isUnderPressure()} has changed. */
    public Backpressure(TransportHost host, HeapBudget heap, Runnable onPressureChange) {
        this.host = host;
        this.heap = heap;
        this.onPressureChange = onPressureChange;
    }

    public boolean isUnderPressure() {
        return underPressure;
    }

    public boolean isCongested() {
        return congested;
    }

    /** Offers the application what it refused before, and returns how many requests it took. */
    public int retry() {
        int taken = 0;
        long waiting = 0;
        long uncredited = 0;
        for (int left = blocked.size(); left > 0; left--) {
            Blocked requests = blocked.removeFirst();
            taken += requests.retry();
            waiting += requests.blockedBytes();
            uncredited += requests.isCredited() ? 0 : requests.blockedBytes();
        }
        // The overdraft is what senders that have gone left beyond the limit on unexpected messages.
        congested = heap.isCongested(waiting + host.overdraft(), uncredited);
        if (isFull()) {
            fullSinceTick = true;
            setUnderPressure(true);
        }
        return taken;
    }

    /** Ends the pressure once there has been room for long enough. */
    public void tick(long nanoTime) {
        if (!underPressure) {
            return;
        }
        if (fullSinceTick || isFull()) {
            fullSinceTick = false;
            lastFullNanos = nanoTime;
        } else if (nanoTime - lastFullNanos >= CALM_NANOS) {
            setUnderPressure(false);
        }
    }

    /** Returns the time until {@link #tick} may have something to do, or {@link Driver#FOREVER}. */
    public long nanosLeft(long nanoTime) {
        return underPressure && !isFull() ? Math.max(0, lastFullNanos + CALM_NANOS - nanoTime) : Driver.FOREVER;
    }

    void add(Blocked requests) {
        blocked.addLast(requests);
    }

    private boolean isFull() {
        return !blocked.isEmpty() || host.isAtLimit();
    }

    private void setUnderPressure(boolean value) {
        if (underPressure != value) {
            underPressure = value;
            onPressureChange.run();
        }
    }
}
