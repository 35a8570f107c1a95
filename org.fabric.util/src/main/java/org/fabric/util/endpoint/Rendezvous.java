package org.fabric.util.endpoint;

import org.fabric.util.progress.Internal;
import org.jspecify.annotations.Nullable;

/**
 * A message that is announced but whose bytes are still with its sender. Exactly one of its methods is called, once.
 */
public abstract class Rendezvous {
    private @Nullable Place place;

    /** Fetches {@link Operation#length()} bytes into a receive, and then ends it through the host. */
    protected abstract void start(Operation receive);

    /** Tells the sender that the bytes are not wanted. */
    protected abstract void discard();

    /** The place of an announced message among the unexpected ones. */
    @Internal
    public interface Place {
        /** Makes another way of fetching the message stand in this place. */
        void passTo(Rendezvous successor);
    }

    /** The toolkit's side of a rendezvous, kept apart so that it takes no names from subclasses. */
    @Internal
    public static final class Control {
        private Control() {}

        public static void start(Rendezvous rendezvous, Operation receive) {
            rendezvous.start(receive);
        }

        public static void discard(Rendezvous rendezvous) {
            rendezvous.discard();
        }

        /** Returns null unless it waits for a receive. */
        public static @Nullable Place placeOf(Rendezvous rendezvous) {
            return rendezvous.place;
        }

        public static void setPlace(Rendezvous rendezvous, @Nullable Place place) {
            rendezvous.place = place;
        }
    }
}
