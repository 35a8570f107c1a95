package org.fabric.itest.conformance;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.PrintWriter;
import java.io.Serializable;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Carries objects between the two sides of a test, as lines of text. */
final class Line {
    private final Consumer<String> out;
    private final Source in;
    private final Queue<Object> received = new ArrayDeque<>();
    private End end;

    Line(Consumer<String> out, Source in) {
        this.out = out;
        this.in = in;
    }

    /** Returns the two ends of a line between threads. */
    static List<Line> betweenThreads() {
        BlockingQueue<String> there = new LinkedBlockingQueue<>();
        BlockingQueue<String> back = new LinkedBlockingQueue<>();
        return List.of(new Line(there::add, source(back)), new Line(back::add, source(there)));
    }

    void send(Serializable value) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream objects = new ObjectOutputStream(bytes)) {
            objects.writeObject(value);
        } catch (IOException e) {
            throw new UncheckedIOException("a script can capture only serializable values", e);
        }
        out.accept(Base64.getEncoder().encodeToString(bytes.toByteArray()));
    }

    /** Returns whether there is something to {@link #take()}, at the latest after this time. */
    boolean await(Duration timeout) throws InterruptedException {
        if (received.isEmpty()) {
            read(timeout);
        }
        return !received.isEmpty();
    }

    Object take() {
        return received.remove();
    }

    /** Says that this side is done, with its failure or null. */
    void sendEnd(Throwable failure) {
        StringWriter trace = new StringWriter();
        if (failure != null) {
            failure.printStackTrace(new PrintWriter(trace));
        }
        send(new End(trace.toString()));
    }

    /** Waits until the other side is done, and throws its failure. */
    void awaitEnd() throws InterruptedException {
        while (end == null) {
            assertTrue(read(Node.PATIENCE), "the other side did not finish");
        }
        check();
    }

    /** Throws if the other side has failed. */
    void check() {
        try {
            boolean more = true;
            while (more && end == null) {
                more = read(Duration.ZERO);
            }
        } catch (InterruptedException e) {
            throw new AssertionError("interrupted", e);
        }
        if (end != null && !end.failure.isEmpty()) {
            throw new AssertionError("the other side failed: " + end.failure);
        }
    }

    private boolean read(Duration timeout) throws InterruptedException {
        Optional<Object> next = in.poll(timeout).map(Line::decode);
        next.ifPresent(value -> {
            if (value instanceof End last) {
                end = last;
            } else {
                received.add(value);
            }
        });
        return next.isPresent();
    }

    static Object decode(String text) {
        try (ObjectInputStream objects = new ObjectInputStream(
                new ByteArrayInputStream(Base64.getDecoder().decode(text)))) {
            return objects.readObject();
        } catch (IOException | ClassNotFoundException e) {
            throw new AssertionError("cannot read the line " + text, e);
        }
    }

    private static Source source(BlockingQueue<String> queue) {
        return timeout -> Optional.ofNullable(queue.poll(timeout.toNanos(), TimeUnit.NANOSECONDS));
    }

    interface Source {
        Optional<String> poll(Duration timeout) throws InterruptedException;
    }

    private record End(String failure) implements Serializable {}
}
