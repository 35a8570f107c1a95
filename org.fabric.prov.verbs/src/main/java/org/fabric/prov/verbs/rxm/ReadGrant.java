package org.fabric.prov.verbs.rxm;

import static java.util.Objects.requireNonNull;

import org.fabric.prov.verbs.device.MemoryWindow;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.verbs.Pins;
import org.fabric.util.verbs.RegistrationCache.Use;
import org.jspecify.annotations.Nullable;

/**
 * A receiver's permission to read one long message by RDMA. It covers exactly the message, and ends with the transfer.
 *
 * <p>Where the device has memory windows, the registration stays in the cache with no remote right, and a window on the
 * receiver's queue pair opens each range. Elsewhere the message is registered for this one transfer.
 */
final class ReadGrant {
    private final Pins pins = new Pins();
    private final Ranges windowed = new Ranges();
    private final @Nullable MemoryWindow[] windows = new MemoryWindow[Ranges.MAX_COUNT];
    private int windowCount;
    private int invalidated;

    /** Returns false, and holds nothing, if the device cannot be given this memory. */
    boolean open(RxmTransport transport, QueuePair pair, Payload message) {
        if (suitsWindows(message)
                && takeWindows(pair, message)
                && pins.acquire(transport.windowLender, message, message.length(), Use.WINDOWED_SOURCE)) {
            return true;
        }
        release();
        return pins.offer(transport.lender, message);
    }

    boolean hasWindows() {
        return windowCount > 0;
    }

    /** Posts the bindings that are left, and returns false if the pipe has no room for all. */
    boolean bind(Pipe pipe) {
        Ranges ranges = pins.ranges();
        for (int i = windowed.count(); i < windowCount; i++) {
            Pipe.Work work = pipe.reserve(0);
            if (work == null) {
                return false;
            }
            pipe.bind(work, window(i), pins.get(i), ranges.address(i), ranges.length(i));
            windowed.add(
                    ranges.address(i),
                    ranges.length(i),
                    Integer.toUnsignedLong(window(i).key()));
        }
        return true;
    }

    /** Returns the message's ranges under the receiver's keys, once they are bound. */
    Ranges ranges() {
        return hasWindows() ? windowed : pins.ranges();
    }

    /** Posts the invalidations that are left, and answers as {@link #bind} does. The transfer hears of the last. */
    boolean invalidate(Pipe pipe, int transferId) {
        for (; invalidated < windowCount; invalidated++) {
            Pipe.Work work = pipe.reserve(0);
            if (work == null) {
                return false;
            }
            pipe.invalidate(work, invalidated == windowCount - 1 ? transferId : Transfer.NONE, window(invalidated));
        }
        return true;
    }

    /** Ends it at once, by destroying the windows that may be bound. */
    void revoke() {
        for (int i = 0; i < windowCount && windowed.count() > 0; i++) {
            window(i).close();
        }
        release();
    }

    /** Ends it, where no window is bound any more. */
    void release() {
        for (int i = 0; i < windowCount; i++) {
            window(i).release();
            windows[i] = null;
        }
        windowCount = 0;
        invalidated = 0;
        windowed.clear();
        pins.release();
    }

    private boolean takeWindows(QueuePair pair, Payload message) {
        for (int i = 0; i < message.rangeCount(); i++) {
            if (message.length(i) > 0) {
                MemoryWindow window = pair.takeWindow();
                if (window == null) {
                    return false;
                }
                windows[windowCount++] = window;
            }
        }
        return true;
    }

    /** The kernel pins the pages under a window for writing, whatever the window grants. */
    private static boolean suitsWindows(Payload message) {
        for (int i = 0; i < message.rangeCount(); i++) {
            HostBuffer buffer = message.buffer(i);
            if (!buffer.isDirect() || buffer.isReadOnly() || message.length(i) > MemoryWindow.MAX_BYTES) {
                return false;
            }
        }
        return true;
    }

    private MemoryWindow window(int range) {
        return requireNonNull(windows[range]);
    }
}
