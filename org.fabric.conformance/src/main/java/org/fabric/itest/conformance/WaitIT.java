package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.itest.conformance.Inbox.IGNORE;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Refusals.assertClosed;
import static org.fabric.itest.conformance.Trait.CANCELS;
import static org.fabric.itest.conformance.Trait.INJECTS;
import static org.fabric.itest.conformance.Trait.ORDERED;
import static org.fabric.itest.conformance.Trait.THREAD_SAFE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.fabric.api.Counter.Event;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.fabric.itest.support.Scale;

/** What ends a wait. */
class WaitIT {
    /** What a thread can wait on. */
    enum Signal {
        QUEUE,
        COUNTER;

        /** Returns whether a receive ended. */
        boolean await(Port port, Duration timeout) throws InterruptedException {
            return this == QUEUE
                    ? port.inbox.queue.await(IGNORE, timeout) > 0
                    : port.counters.get(Event.RECEIVE).await(1, timeout);
        }

        AutoCloseable of(Port port) {
            return this == QUEUE ? port.inbox.queue : port.counters.get(Event.RECEIVE);
        }
    }

    @Conformance
    void timeRunsOutNoEarlierThanAsked(Node node, Signal signal) throws Exception {
        Port port = node.open(new Setup().counted());
        for (Duration timeout :
                List.of(Duration.ZERO, Duration.ofNanos(1), Duration.ofNanos(1_500_000), Duration.ofMillis(30))) {
            long start = System.nanoTime();
            assertFalse(signal.await(port, timeout));
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(timeout);
        }
    }

    @Conformance
    void signalEndsEveryWaitOrElseTheNext(Node node) throws Exception {
        Port port = node.open(new Setup());
        Duration forever = Duration.ofSeconds(Long.MAX_VALUE);
        port.inbox.queue.signal();
        assertFalse(Signal.QUEUE.await(port, forever));

        Waiter<Boolean> first = Waiter.asleepIn(() -> Signal.QUEUE.await(port, forever));
        Waiter<Boolean> second = Waiter.asleepIn(() -> Signal.QUEUE.await(port, forever));
        port.inbox.queue.signal();
        assertFalse(first.result());
        assertFalse(second.result());
    }

    @Conformance
    void messageWakesASleeperWhateverItsTimeout(Pair pair, Signal signal) throws Exception {
        pair.run(
                new Setup().counted(),
                receiver -> {
                    Operation receive = receiver.receive(Messaging.any(receiver.info), largest(receiver.info));
                    Waiter<Boolean> waiter =
                            Waiter.asleepIn(() -> signal.await(receiver, Duration.ofSeconds(Long.MAX_VALUE)));
                    receiver.tell("asleep");
                    assertTrue(waiter.result());
                    receive.block.assertHolds(payload(receive.block.length));
                    receiver.inbox.queue.poll(IGNORE);
                },
                sender -> {
                    sender.hear(String.class);
                    sender.send(Messaging.any(sender.info), payload(largest(sender.info)))
                            .succeeds();
                });
    }

    /** A provider may stop listening for events while it is being polled. */
    @Conformance(given = {Trait.ORDERED, Trait.INJECTS})
    void messageWakesASleeperAfterLongPolling(Node node) throws Exception {
        Port receiver = node.unlinked();
        Port sender = node.distantPartnerOf(receiver, new Setup());
        Messaging messaging = Messaging.any(node.info);
        for (int i = 0; i < 200; i++) {
            receiver.receive(messaging, 8);
            sender.inject(messaging, payload(8));
            node.waitFor(
                    "a message", () -> receiver.inbox.queue.poll(IGNORE) > 0, () -> sender.inbox.queue.poll(IGNORE));
        }
        receiver.receive(messaging, 8);
        Waiter<Boolean> waiter = Waiter.asleepIn(() -> Signal.QUEUE.await(receiver, Waiter.FOREVER));
        sender.send(messaging, payload(8)).succeeds();
        assertTrue(waiter.result());
    }

    @Conformance
    void interruptWakesASleeperAndHarmsNothing(Node node, Signal signal) throws Exception {
        Port port = node.loopback(new Setup().counted());
        Waiter<Boolean> waiter = Waiter.asleepIn(() -> signal.await(port, Waiter.FOREVER));
        waiter.interrupt();
        assertThrows(InterruptedException.class, waiter::result);

        Thread.currentThread().interrupt();
        assertThrows(InterruptedException.class, () -> signal.await(port, Waiter.FOREVER));
        assertFalse(Thread.interrupted(), "throwing clears the status");
        port.assertUsable(Messaging.any(node.info));
    }

    @Conformance(given = CANCELS)
    void completionThatIsReadyBeatsAnInterrupt(Node node, Messaging messaging) throws Exception {
        Port port = node.open();
        assertTrue(port.endpoint.cancel(port.receive(messaging, 8)));

        Thread.currentThread().interrupt();
        assertEquals(1, port.inbox.queue.await(IGNORE, Waiter.FOREVER));
        assertTrue(Thread.interrupted(), "the interrupt is kept");
    }

    @Conformance
    void closeWakesEverySleeper(Node node, Signal signal) throws Exception {
        for (Function<Port, AutoCloseable> target : List.<Function<Port, AutoCloseable>>of(
                signal::of, port -> port.node.domain, port -> port.node.fabric)) {
            Port port = node.another(new Setup().counted()).open();
            Callable<Boolean> wait = () -> signal.await(port, Waiter.FOREVER);
            List<Waiter<Boolean>> waiters = THREAD_SAFE.holdsFor(node.info)
                    ? List.of(Waiter.asleepIn(wait), Waiter.asleepIn(wait))
                    : List.of(Waiter.asleepIn(wait));

            target.apply(port).close();
            waiters.forEach(waiter -> assertClosed(waiter::result));
        }
    }

    @Conformance(given = {THREAD_SAFE, CANCELS})
    void anotherThreadsCallWakesASleeper(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback(new Setup().counted());
        Waiter<Boolean> onCounter = Waiter.asleepIn(() -> Signal.COUNTER.await(port, Waiter.FOREVER));
        Waiter<Boolean> onQueue = Waiter.asleepIn(() -> Signal.QUEUE.await(port, Waiter.FOREVER));

        port.counters.get(Event.RECEIVE).add(1);
        assertTrue(onCounter.result());
        assertTrue(port.endpoint.cancel(port.receive(messaging, 8)));
        assertTrue(onQueue.result());
    }

    /** Injects report nothing, so only the room that the receiver makes can end the sender's wait. */
    @Conformance(given = {ORDERED, INJECTS})
    void roomForARefusedOperationEndsAWait(Pair pair, Messaging messaging) throws Exception {
        int count = Math.max(500, Scale.count(2000));
        pair.run(
                new Setup().setting("FI_UNEXPECTED_LIMIT", "64k"),
                sender -> {
                    Span span = sender.node.block(payload(sender.info.injectSize())).span;
                    for (int i = 0; i < count; i++) {
                        while (!messaging.inject(sender.endpoint, sender.peer, span)) {
                            assertEquals(0, sender.inbox.queue.await(IGNORE, Waiter.FOREVER));
                        }
                    }
                },
                receiver -> {
                    Block block = receiver.node.block(receiver.info.injectSize());
                    receiver.node.progress(Node.MOMENT);
                    for (int i = 0; i < count; i++) {
                        receiver.receive(messaging, null, block, ReceiveFlags.NONE)
                                .succeeds();
                    }
                });
    }
}
