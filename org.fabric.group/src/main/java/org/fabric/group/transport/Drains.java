package org.fabric.group.transport;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.ErrorCode;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;

/**
 * Drops the messages of groups that have failed, so that no sender waits for a receive that will not come. A drain is an
 * empty receive that matches a whole context. It ends once it has been idle for a tick, and a sender that comes later
 * asks for another.
 */
final class Drains {
    private final RdmEndpoint endpoint;
    private final Buffer nowhere;
    private final Map<Integer, Drain> byContext = new HashMap<>();

    Drains(RdmEndpoint endpoint, Buffers buffers) {
        this.endpoint = endpoint;
        nowhere = buffers.wrap(new byte[0]);
    }

    /** Drops all that has arrived for a context, and what follows soon. */
    synchronized void drain(int context) {
        byContext.computeIfAbsent(context, Drain::new).renew();
    }

    synchronized void tick() {
        List.copyOf(byContext.values()).forEach(Drain::tick);
    }

    private final class Drain implements CompletionHandler {
        private final int context;
        private boolean posted;
        private boolean idle;

        Drain(int context) {
            this.context = context;
        }

        void renew() {
            idle = false;
            try {
                posted = posted
                        || endpoint.receiveTagged(
                                null, Tags.of(context, 0), Tags.WHOLE_CONTEXT, nowhere, 0, 0, ReceiveFlags.NONE, this);
            } catch (ClosedException e) {
                // The other ranks learn of that from their providers.
                byContext.remove(context);
            }
        }

        void tick() {
            if (!posted) {
                renew();
            } else if (idle) {
                endpoint.cancel(this);
            } else {
                idle = true;
            }
        }

        @Override
        public void onCompletion(Completion completion) {
            synchronized (Drains.this) {
                posted = false;
                if (idle && completion.error() == ErrorCode.CANCELED) {
                    byContext.remove(context);
                } else {
                    renew();
                }
            }
        }
    }
}
