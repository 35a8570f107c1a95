package org.fabric.core.async.transmit;

import java.util.ArrayDeque;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;

/**
 * The failed transmits that closing must report: those that fail during the close, and those that failed just before it
 * without the application noticing. A send that has failed at once is as lost as one that fails a moment later.
 */
public final class DeliveryFailures {
    private static final int MAX_RECENT = 1024;

    private final LongSupplier clock;
    private final long lingerNanos;
    private final ArrayDeque<Failure> recent = new ArrayDeque<>();
    private boolean closing;
    private int lost;
    private @Nullable RuntimeException firstLoss;

    private record Failure(RuntimeException cause, BooleanSupplier noticed, long nanos) {}

    /** Takes a clock in nanoseconds, and how long before the close a failure still counts. */
    public DeliveryFailures(LongSupplier clock, long lingerNanos) {
        this.clock = clock;
        this.lingerNanos = lingerNanos;
    }

    /** Notes a fault that tells of lost messages. Outside a close, the application learns of it as of any fault. */
    public synchronized void addFault(FabricException fault) {
        if (closing) {
            count(fault);
        }
    }

    public synchronized void beginClose() {
        long now = clock.getAsLong();
        recent.stream().filter(failure -> counts(failure, now)).forEach(failure -> count(failure.cause()));
        recent.clear();
        closing = true;
    }

    /** Throws, once, if something may not have arrived. */
    public synchronized void endClose() {
        RuntimeException cause = firstLoss;
        int count = lost;
        firstLoss = null;
        lost = 0;
        if (cause != null) {
            throw new FabricException(
                    cause instanceof FabricException known ? known.code() : ErrorCode.CANCELED,
                    "the endpoint is closed, but " + count + " of its transmits may not have arrived: "
                            + cause.getMessage(),
                    cause);
        }
    }

    /** Notes a failed transmit, and how to ask later whether the application has noticed that. */
    synchronized void add(RuntimeException cause, BooleanSupplier noticed) {
        if (closing) {
            count(cause);
            return;
        }
        long now = clock.getAsLong();
        while (!recent.isEmpty() && (recent.size() == MAX_RECENT || !counts(recent.getFirst(), now))) {
            recent.removeFirst();
        }
        recent.addLast(new Failure(cause, noticed, now));
    }

    private boolean counts(Failure failure, long nowNanos) {
        return nowNanos - failure.nanos() < lingerNanos && !failure.noticed().getAsBoolean();
    }

    private void count(RuntimeException cause) {
        if (lost++ == 0) {
            firstLoss = cause;
        }
    }
}
