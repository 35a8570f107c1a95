package org.fabric.nio.rdm;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.fabric.api.Address;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.nio.link.Link;
import org.fabric.nio.loop.EventLoop;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The endpoint that all links of one provider share, and the thread that drives it. A writer sends on its own thread while
 * its route has room. This object's monitor guards it, its routes and its links.
 */
final class Port {
    private static final Logger LOG = LoggerFactory.getLogger(Port.class);
    private static final int RECEIVES = 64;
    private static final int SPARE_SLOTS = 32;
    private static final int SPARE_ROUTES = 256;

    /** How long a closed link, or an exiting process, waits for a peer to take what was written. */
    private static final long LINGER_MILLIS = 30_000;

    /** A peer that has said that it is exiting has most likely gone. */
    private static final long EXITING_PEER_MILLIS = 1000;

    final String provider;

    private final EndpointStack stack;
    private final EventLoop loop;
    private final Map<Long, MessageLink> links = new HashMap<>();
    private final Map<Peer, Route> routes = new HashMap<>();
    private final Set<Route> refusing = new LinkedHashSet<>();
    private final Set<MessageLink> touched = new LinkedHashSet<>();
    private final ArrayDeque<Slot> spare = new ArrayDeque<>();
    private final ArrayDeque<Slot> unposted = new ArrayDeque<>();
    private boolean exiting;
    private boolean closed;

    Port(String provider, EndpointStack stack, EventLoop loop) {
        this.provider = provider;
        this.stack = stack;
        this.loop = loop;
        for (int i = 0; i < RECEIVES; i++) {
            unposted.add(new Slot(stack.domain().buffers()));
        }
    }

    synchronized MessageLink open(Address address, long key, String invitation, Link.Owner owner) {
        if (closed || exiting || links.containsKey(key)) {
            throw new FabricException(ErrorCode.BAD_STATE, provider + " takes no new link with this key");
        }
        if (routes.size() >= links.size() + SPARE_ROUTES) {
            removeUnusedRoutes();
        }
        Route route = routes.computeIfAbsent(stack.peers().insert(address), Route::new);
        MessageLink link = new MessageLink(this, route, key, invitation, owner);
        links.put(key, link);
        send(link);
        return link;
    }

    private void removeUnusedRoutes() {
        Set<Route> unused = new HashSet<>(routes.values());
        links.values().forEach(link -> unused.remove(link.route));
        unused.removeIf(route -> route.refused != null || !route.waiting.isEmpty());
        for (Route route : unused) {
            routes.remove(route.peer);
            stack.peers().remove(route.peer);
        }
    }

    /** Sends the link's frames now, or when it is their turn. */
    synchronized void send(MessageLink link) {
        if (link.hasFrame()) {
            link.route.waiting.add(link);
            drain(link.route);
        }
    }

    /** Sends, and waits for delivery if the JVM is exiting, since it may halt as soon as the caller returns. */
    synchronized void sendSafely(MessageLink link) {
        send(link);
        if (exiting) {
            awaitDelivery(link, System.nanoTime());
        }
    }

    /** Forgets a closed link now or, at the latest, when its time is up. */
    void linger(MessageLink link) {
        if (!settle(link)) {
            long key = link.key;
            loop.schedule(LINGER_MILLIS, () -> abandon(key));
        }
    }

    private void abandon(long key) {
        MessageLink link;
        synchronized (this) {
            link = links.get(key);
            if (link == null) {
                return;
            }
            link.fail();
        }
        settle(link);
    }

    private boolean settle(MessageLink link) {
        Runnable delivered;
        synchronized (this) {
            delivered = link.takeIfDone();
            if (delivered == null) {
                return false;
            }
            links.remove(link.key);
        }
        delivered.run();
        return true;
    }

    private void drain(Route route) {
        try {
            for (Slot slot = nextFrame(route); slot != null; slot = nextFrame(route)) {
                if (!stack.endpoint().send(route.peer, slot.buffer, 0, slot.bytes.limit(), slot)) {
                    route.refused = slot;
                    if (refusing.add(route)) {
                        stack.queue().signal();
                    }
                    return;
                }
                route.inFlight++;
            }
        } catch (FabricException e) {
            fail(route, e.toString());
        }
        refusing.remove(route);
    }

    private @Nullable Slot nextFrame(Route route) {
        Slot slot = route.refused;
        route.refused = null;
        while (slot == null && route.inFlight < Route.MAX_IN_FLIGHT && !route.waiting.isEmpty()) {
            MessageLink link = route.waiting.iterator().next();
            if (link.hasFrame()) {
                slot = spare.isEmpty() ? new Slot(stack.domain().buffers()) : spare.pop();
                slot.route = route;
                link.encode(slot.bytes);
            }
            route.waiting.remove(link);
            if (link.hasFrame()) {
                route.waiting.add(link);
            } else if (link.isClosed()) {
                touched.add(link);
            }
        }
        return slot;
    }

    /** Resets the links to a process. A later one gets a new peer. */
    private void fail(Route route, String why) {
        if (routes.remove(route.peer, route)) {
            LOG.debug("The links to {} have failed: {}", route.peer, why);
            links.values().stream().filter(link -> link.route.equals(route)).forEach(this::fail);
            route.refused = null;
            try {
                stack.peers().remove(route.peer);
                stack.queue().signal();
            } catch (FabricException e) {
                LOG.trace("The endpoint has closed, and its thread tells the owners", e);
            }
        }
    }

    private void fail(MessageLink link) {
        link.fail();
        touched.add(link);
    }

    /** Drives the endpoint until it is closed or broken. */
    void run() {
        CompletionHandler handler = this::complete;
        try {
            while (true) {
                Duration patience = retry() ? Duration.ofMillis(10) : Duration.ofDays(1);
                announce();
                try {
                    stack.queue().await(handler, patience);
                } catch (InterruptedException e) {
                    LOG.trace("An interrupt does not stop the links of {}", provider, e);
                }
            }
        } catch (ClosedException e) {
            LOG.debug("The endpoint of {} has closed", provider, e);
        } finally {
            synchronized (this) {
                closed = true;
                List.copyOf(routes.values()).forEach(route -> fail(route, "the endpoint has gone"));
            }
            announce();
        }
    }

    /** Repeats what was refused, and returns whether anything still is. */
    private synchronized boolean retry() {
        while (!unposted.isEmpty()
                && stack.endpoint().receive(unposted.getFirst().buffer, 0, Frame.MAX_SIZE, unposted.getFirst())) {
            unposted.removeFirst();
        }
        List.copyOf(refusing).forEach(this::drain);
        return !unposted.isEmpty() || !refusing.isEmpty();
    }

    /** Tells the owners of the links that have changed. It holds no lock meanwhile, as they take their own first. */
    private void announce() {
        List<MessageLink> changed;
        synchronized (this) {
            changed = List.copyOf(touched);
            touched.clear();
            notifyAll();
        }
        for (MessageLink link : changed) {
            if (!settle(link)) {
                link.owner.linkChanged();
            }
        }
    }

    private synchronized void complete(Completion completion) {
        if (!(completion.context() instanceof Slot slot)) {
            LOG.debug("{} reports: {}", provider, completion.errorMessage());
            return;
        }
        Route route = slot.route;
        if (route == null) {
            if (!completion.failed() && completion.length() >= Frame.HEADER) {
                deliver(slot.bytes.clear().limit((int) completion.length()));
            }
            unposted.add(slot);
            return;
        }
        route.inFlight--;
        if (spare.size() < SPARE_SLOTS) {
            spare.push(slot);
        } else {
            slot.buffer.close();
        }
        if (completion.failed()) {
            fail(route, completion.errorMessage());
        } else {
            drain(route);
        }
    }

    /** A key is a random number that only the two ends know, so a frame with any other is dropped. */
    private void deliver(ByteBuffer frame) {
        MessageLink link = links.get(frame.getLong(Frame.KEY));
        if (link != null) {
            link.accept(frame);
            touched.add(link);
            send(link);
        }
    }

    /** Delivers what has been written, as the kernel would for a process that exits with its sockets open. */
    synchronized void exit() {
        exiting = true;
        List<MessageLink> open = List.copyOf(links.values());
        open.forEach(link -> link.publish(Frame.EXITING));
        long start = System.nanoTime();
        open.forEach(link -> awaitDelivery(link, start));
    }

    private void awaitDelivery(MessageLink link, long startNanos) {
        long limit = TimeUnit.MILLISECONDS.toNanos(link.isPeerExiting() ? EXITING_PEER_MILLIS : LINGER_MILLIS);
        try {
            for (long left; !link.isDelivered() && (left = limit - (System.nanoTime() - startNanos)) > 0; ) {
                TimeUnit.NANOSECONDS.timedWait(this, left);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
