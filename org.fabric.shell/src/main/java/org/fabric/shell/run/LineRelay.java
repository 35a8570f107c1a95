package org.fabric.shell.run;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.LoggerFactory;

/**
 * Passes a rank's output on, byte for byte, but a whole line at a time so that those of different ranks do not mix. A line
 * that stays unfinished, such as a prompt, is passed on as far as it goes.
 */
final class LineRelay {
    /** A longer line is passed on in pieces. */
    private static final int BUFFER_BYTES = 64 << 10;

    private static final long SILENCE_MILLIS = 500;

    final CompletableFuture<Void> ended;

    /** Odd while the relay waits for input. */
    private final AtomicLong steps = new AtomicLong();

    private final PrintStream to;
    private final Duration patience;

    /** The start of a line. */
    private final ByteArrayOutputStream held = new ByteArrayOutputStream();

    private long heldSinceNanos;
    private boolean timing;

    /** Takes how long an unfinished line is held back. */
    LineRelay(InputStream from, PrintStream to, Duration patience) {
        this.to = to;
        this.patience = patience;
        ended = CompletableFuture.runAsync(() -> relay(from), task -> {
            Thread thread = new Thread(task, "fi_run-output");
            thread.setDaemon(true);
            thread.start();
        });
    }

    /** Waits for the end, however slow the reader is. It gives up on a silent pipe, which a daemon may hold for ever. */
    void awaitEnd() {
        long seen;
        do {
            seen = steps.get();
            ended.copy()
                    .completeOnTimeout(null, SILENCE_MILLIS, TimeUnit.MILLISECONDS)
                    .join();
        } while (!ended.isDone() && (seen % 2 == 0 || steps.get() != seen));
    }

    private int read(InputStream from, byte[] bytes) throws IOException {
        steps.incrementAndGet();
        int count = from.read(bytes);
        steps.incrementAndGet();
        return count;
    }

    /** If nobody reads the output any more, closing the pipe tells the rank so. */
    private void relay(InputStream from) {
        byte[] bytes = new byte[BUFFER_BYTES];
        try (from) {
            int count;
            while (!to.checkError() && (count = read(from, bytes)) > 0) {
                take(bytes, count);
            }
        } catch (IOException e) {
            LoggerFactory.getLogger(LineRelay.class).debug("a rank's output was closed", e);
        }
        release();
    }

    private synchronized void take(byte[] bytes, int count) {
        int whole = count;
        while (whole > 0 && bytes[whole - 1] != '\n' && bytes[whole - 1] != '\r') {
            whole--;
        }
        held.write(bytes, 0, whole);
        if (whole > 0 || held.size() >= BUFFER_BYTES) {
            release();
        }
        if (held.size() == 0) {
            heldSinceNanos = System.nanoTime();
        }
        held.write(bytes, whole, count - whole);
        if (!timing) {
            releaseIfOverdue();
        }
    }

    /** Calls itself again for as long as something is held. */
    private synchronized void releaseIfOverdue() {
        long left = patience.toNanos() - (System.nanoTime() - heldSinceNanos);
        timing = held.size() > 0 && left > 0;
        if (timing) {
            CompletableFuture.delayedExecutor(left, TimeUnit.NANOSECONDS).execute(this::releaseIfOverdue);
        } else {
            release();
        }
    }

    /** One write is never mixed with another relay's. */
    private synchronized void release() {
        to.write(held.toByteArray(), 0, held.size());
        to.flush();
        held.reset();
    }
}
