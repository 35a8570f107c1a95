package org.fabric.util.progress;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.fabric.api.Threading;
import org.fabric.util.libc.Epoll;
import org.fabric.util.settings.ToolkitSettings;
import org.jspecify.annotations.Nullable;

/**
 * The one lock, progress loop and wait of a domain. Everything opened from the domain is guarded by the lock, and all
 * methods but {@link #lock()} need it held. Application code never runs under it.
 *
 * <p>A thread that changes anything that a waiter may care about calls {@link #wakeWaiters()}, and the waiters then
 * look for themselves.
 */
public final class Engine extends DomainLock {
    /** A descriptor has something to read. */
    public static final int INPUT = Epoll.INPUT;

    /** A descriptor has room to write. */
    public static final int OUTPUT = Epoll.OUTPUT;

    /** A descriptor's other end has closed, or its connection has broken. */
    public static final int HANG_UP = Epoll.HANG_UP;

    private final Descriptors descriptors = new Descriptors();
    private final Sleepers sleepers = new Sleepers(this, descriptors);
    private final List<Timer> timers = new ArrayList<>();
    private final SpinPolicy spin;
    private final CheckSchedule checks;
    private final ToolkitSettings settings;
    private final Clock clock;
    private @Nullable Guard guard;
    private Driver[] drivers = {};

    /** The drivers that {@link #lookAgain()} asks. */
    private Driver[] lookers = {};

    private boolean lastPassWorked;
    private boolean workedSinceIdle;
    private boolean onlyPolled;
    private long lastWorkNanos;
    private boolean late;
    private boolean closed;

    /** A check that runs each time before the drivers do. */
    @Internal
    public interface Guard {
        /** Takes whether it is certain that no call is half way through starting an operation. */
        void check(boolean betweenCalls);
    }

    /** Creates an engine, which holds two descriptors until it is closed. */
    @Internal
    public Engine(Threading threading, ToolkitSettings settings, Clock clock) {
        super(threading == Threading.DOMAIN ? 16 : 1024, clock);
        this.settings = settings;
        this.clock = clock;
        spin = new SpinPolicy(settings.spinNanos());
        checks = new CheckSchedule(clock);
        lastWorkNanos = clock.nanoTime();
    }

    /** Returns the clock whose readings {@link Driver#tick} gets. */
    public Clock clock() {
        return clock;
    }

    public ToolkitSettings settings() {
        return settings;
    }

    public void add(Driver driver) {
        drivers = Arrays.copyOf(drivers, drivers.length + 1);
        drivers[drivers.length - 1] = driver;
        chooseLookers();
        wakeWaiters();
    }

    public void remove(Driver driver) {
        drivers = Stream.of(drivers).filter(other -> !other.equals(driver)).toArray(Driver[]::new);
        chooseLookers();
    }

    /** While one driver looks the others are blind, and with many a pass outlasts the clock anyway. */
    private void chooseLookers() {
        Driver[] willing = Stream.of(drivers).filter(Driver::looksAgain).toArray(Driver[]::new);
        lookers = willing.length <= 2 ? willing : new Driver[0];
    }

    @Internal
    public void addTimer(Timer timer) {
        timers.add(timer);
    }

    @Internal
    public void removeTimer(Timer timer) {
        timers.remove(timer);
    }

    @Internal
    public void guardWith(Guard check) {
        if (guard == null) {
            guard = check;
        }
    }

    /** Runs a handler, under the lock, while a descriptor has input or has hung up. It may also run for no reason. */
    public void watch(int descriptor, Runnable handler) {
        descriptors.watch(descriptor, INPUT, events -> handler.run());
    }

    /**
     * Runs a handler while a descriptor has an error or some of {@link #INPUT}, {@link #OUTPUT} and {@link #HANG_UP},
     * and tells it which. A later call replaces both.
     */
    public void watch(int descriptor, int events, IntConsumer handler) {
        descriptors.watch(descriptor, events, handler);
    }

    /**
     * Runs the handlers of the ready descriptors, for a driver whose traffic comes that way. Returns whether there were
     * any.
     */
    public boolean dispatch() {
        return descriptors.dispatch();
    }

    /** Stops watching a descriptor. Call it before the descriptor is closed. */
    public void unwatch(int descriptor) {
        descriptors.unwatch(descriptor);
    }

    /** Advances every driver, and looks at the descriptors if that is due. */
    @Internal
    public void progress() {
        progress(false);
    }

    /**
     * Does what {@link #progress()} does. The clock takes longer than an idle pass, so a caller that does nothing but poll
     * would be blind most of the time; such a one keeps looking for a moment first.
     *
     * @param waiting whether the caller has nothing to do unless this finds work
     */
    @Internal
    public void progress(boolean waiting) {
        int work = pass();
        if (work == 0 && waiting) {
            work = lookAgain();
        }
        if (!checks.isDueAfterPass(note(work))) {
            return;
        }
        if (checks.followsPause()) {
            checkDescriptors();
        } else {
            checkWatched();
        }
    }

    private int lookAgain() {
        if (!onlyPolled || spin.skipsLook()) {
            onlyPolled = true;
            return 0;
        }
        int work = 0;
        for (int i = 0; i < lookers.length && work == 0; i++) {
            work = lookers[i].lookAgain();
        }
        return work;
    }

    private int pass() {
        if (guard != null) {
            guard.check(true);
        }
        int work = 0;
        for (Driver driver : drivers) {
            work += driver.progress();
        }
        return work;
    }

    private boolean note(int work) {
        lastPassWorked = work > 0;
        if (lastPassWorked) {
            workedSinceIdle = true;
            wakeWaiters();
        }
        return lastPassWorked;
    }

    /** Looks at the descriptors if nothing has for a while, as where the application has not polled. */
    @Internal
    public void catchUp() {
        if (checks.isStale()) {
            checkDescriptors();
        }
    }

    /**
     * Catches up behind the first eager send after a poll, while its message travels. The clock would double the cost of
     * the others, so they go unchecked until the next poll; see {@link #mayHaveSentLate}.
     */
    @Internal
    public void followEagerSend() {
        if (checks.isDueAfterEagerSend()) {
            checkDescriptors();
        }
    }

    /** Returns whether a poll is needed to learn if eager sends were made in time. */
    @Internal
    public boolean hasUncheckedSends() {
        return checks.hasUncheckedSends();
    }

    /**
     * For the handler of a descriptor: returns whether unchecked eager sends may have been made long after its peer
     * died. Their completions say nothing of that, so the transport must report those that were not read.
     */
    @Internal
    public boolean mayHaveSentLate() {
        return late;
    }

    /** Handles the ready descriptors now, so that arrivals and deaths up to this moment are known. */
    public void checkDescriptors() {
        for (Driver driver : drivers) {
            driver.watchAll();
        }
        checkWatched();
    }

    private void checkWatched() {
        if (closed) {
            return;
        }
        if (guard != null) {
            guard.check(false);
        }
        boolean handled = dispatchNotingLateSends();
        long now = clock.nanoTime();
        for (Driver driver : drivers) {
            handled |= driver.tick(now) > 0;
        }
        for (int i = 0; i < timers.size(); i++) {
            handled |= timers.get(i).tick(now) > 0;
        }
        if (handled) {
            lastPassWorked = true;
            workedSinceIdle = true;
            wakeWaiters();
        }
        checks.endCheck(now);
    }

    /**
     * Passes time between two rounds of a wait: not at all while there is traffic, and asleep once there has been none
     * for a while. It lets go of the lock meanwhile, which must be held just once.
     *
     * @return false if the wait's time has run out
     */
    @Internal
    public boolean idle(long startNanos, long timeoutNanos) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        long now = clock.nanoTime();
        long waited = now - startNanos;
        if (closed || waited >= timeoutNanos) {
            return false;
        }
        if (workedSinceIdle) {
            workedSinceIdle = false;
            lastWorkNanos = now;
        }
        long quietSince = lastWorkNanos - startNanos > 0 ? lastWorkNanos : startNanos;
        switch (lastPassWorked ? SpinPolicy.Step.SPIN : spin.next(quietSince, now)) {
            case SPIN -> spinOnce();
            case YIELD -> yieldCore(now);
            case SLEEP -> sleep(timeoutNanos - waited);
        }
        return true;
    }

    /** Opens a descriptor for a foreign event loop to sleep on. The caller closes it. */
    @Internal
    public Readiness openReadiness() {
        return new Readiness(sleepers, descriptors);
    }

    /** Advances everything once, and returns how long a foreign event loop may then sleep. */
    @Internal
    public long prepareForeignSleep() {
        checkDescriptors();
        progress();
        return lastPassWorked ? 0 : prepareToSleep(Driver.FOREVER);
    }

    @Internal
    public boolean isClosed() {
        return closed;
    }

    /** Makes every sleeping waiter look again. It costs next to nothing if there is none. */
    public void wakeWaiters() {
        onlyPolled = false;
        sleepers.wake();
    }

    /** Frees the descriptors once no waiter sleeps on them. The lock must be held just once. */
    @Internal
    public void close() {
        closed = true;
        sleepers.close();
        descriptors.close();
    }

    /** Returns a time-out in nanoseconds, with one that is too long for that taken as for ever. */
    @Internal
    public static long nanos(Duration timeout) {
        return Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
    }

    private boolean dispatchNotingLateSends() {
        late = checks.beginCheck();
        try {
            return descriptors.dispatch();
        } finally {
            late = false;
        }
    }

    /** Nothing preempts a virtual thread, so it would keep its carrier for as long as the domain has any traffic. */
    @SuppressWarnings("ThreadPriorityCheck")
    private void spinOnce() {
        if (ThreadKind.isVirtual()) {
            unlock();
            Thread.yield();
            lock();
        } else {
            giveWay();
        }
    }

    @SuppressWarnings("ThreadPriorityCheck") // The peer may need this very core, and nothing depends on the hint.
    private void yieldCore(long nanoTime) {
        unlock();
        Thread.yield();
        lock();
        spin.yielded(nanoTime, clock.nanoTime());
    }

    private void sleep(long maxNanos) {
        if (sleepers.hasLeader()) {
            sleepers.follow(maxNanos);
            return;
        }
        long nanos = prepareToSleep(maxNanos);
        if (nanos > 0) {
            sleepers.lead(nanos);
        }
        checkDescriptors();
    }

    /** Returns how long a sleep may last. */
    private long prepareToSleep(long maxNanos) {
        long nanos = maxNanos;
        for (int i = 0; i < drivers.length && nanos > 0; i++) {
            nanos = Math.min(nanos, drivers[i].prepareToSleep());
        }
        long now = clock.nanoTime();
        for (int i = 0; i < timers.size(); i++) {
            nanos = Math.min(nanos, timers.get(i).nanosLeft(now));
        }
        if (nanos <= 0) {
            // A driver may have done the work that it found, which concerns those who are asleep already.
            workedSinceIdle = true;
            wakeWaiters();
            return 0;
        }
        return nanos;
    }
}
