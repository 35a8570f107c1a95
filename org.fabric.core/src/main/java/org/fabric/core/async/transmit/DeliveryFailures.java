package org.fabric.core.async.transmit;

import java.util.LinkedHashSet;
import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;

/**
 * Counts the losses that closing must report: those that the application has not noticed by then, and all that happen
 * during the close. It keeps only a few of their causes, so its memory is bounded however long the endpoint lives.
 */
public final class DeliveryFailures {
    private static final int MAX_EXAMPLES = 16;

    private final Set<Loss> examples = new LinkedHashSet<>();
    private @Nullable RuntimeException latest;
    private long count;
    private boolean closing;

    /** Something that was sent and may not have arrived. */
    public final class Loss {
        private final RuntimeException cause;
        private boolean noticed;

        private Loss(RuntimeException cause) {
            this.cause = cause;
        }

        /** Says that the application has learnt of it. */
        public void notice() {
            synchronized (DeliveryFailures.this) {
                if (!noticed && !closing) {
                    noticed = true;
                    examples.remove(this);
                    count--;
                }
            }
        }
    }

    public synchronized Loss add(RuntimeException cause) {
        Loss loss = new Loss(cause);
        if (examples.size() < MAX_EXAMPLES) {
            examples.add(loss);
        } else {
            latest = cause;
        }
        count++;
        return loss;
    }

    public synchronized void beginClose() {
        closing = true;
    }

    /** Throws, once, if something may not have arrived. */
    public synchronized void endClose() {
        long lost = count;
        RuntimeException cause =
                examples.isEmpty() ? latest : examples.iterator().next().cause;
        count = 0;
        examples.clear();
        if (lost > 0 && cause != null) {
            throw new FabricException(
                    cause instanceof FabricException known ? known.code() : ErrorCode.CANCELED,
                    "the endpoint is closed, but " + lost + " of its transmits may not have arrived: "
                            + cause.getMessage(),
                    cause);
        }
    }
}
