package org.fabric.prov.verbs.rxm.message;

import static java.util.Objects.requireNonNull;

import org.fabric.prov.verbs.device.MemoryWindow;
import org.fabric.prov.verbs.rxm.queue.SendQueue;
import org.fabric.prov.verbs.rxm.queue.WorkRequest;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Ranges;
import org.fabric.util.verbs.Pins;
import org.fabric.util.verbs.RegistrationCache.Use;
import org.jspecify.annotations.Nullable;

/**
 * The memory windows through which a receiver reads one long message. They cover exactly the message, work only on the
 * receiver's queue pair, and end with the send. The registration beneath them grants peers nothing, and so can be cached.
 *
 * <p>A message that cannot have windows goes in packets. A registration with the right to read would do instead, but its
 * key would work for every connected peer. Only device memory gets such a key, for the length of its send, as the kernel
 * allows no window on a dmabuf and packets would pass every byte through the host.
 */
final class ReadWindows {
    private final Pins.Policy pinning;

    /** For windows on device memory, whose refusal is usual and costs nothing. */
    private final Pins.Policy quietPinning;

    private final Pins pins = new Pins();
    private final @Nullable MemoryWindow[] windows = new MemoryWindow[Ranges.MAX_COUNT];
    /** The ranges of the windows whose bindings have been posted. */
    private final Ranges bound = new Ranges();

    private int count;
    private int invalidated;

    ReadWindows(Pins.Policy pinning) {
        this.pinning = pinning;
        quietPinning = new Pins.Policy(pinning.cache(), refusal -> {});
    }

    /** Returns whether a message's memory can have windows. The kernel pins their pages for writing, whatever they grant. */
    static boolean suit(Payload message) {
        for (int i = 0; i < message.rangeCount(); i++) {
            HostBuffer buffer = message.buffer(i);
            if (!buffer.isDirect() || buffer.isReadOnly()) {
                return false;
            }
        }
        return windowsFor(message) <= Ranges.MAX_COUNT;
    }

    /** Takes the windows and registrations for a message that suits. Returns false, and holds nothing, if it cannot. */
    boolean open(SendQueue queue, Payload message) {
        for (long needed = windowsFor(message); count < needed; count++) {
            windows[count] = queue.takeWindow();
            if (windows[count] == null) {
                release();
                return false;
            }
        }
        if (!pins.acquire(
                message.isOnDevice() ? quietPinning : pinning, message, message.length(), Use.WINDOWED_SOURCE)) {
            release();
        }
        return areOpen();
    }

    /** Registers a message in device memory that can have no windows for its receiver to read, and answers as {@link #open}. */
    boolean offer(Payload message) {
        return message.isOnDevice() && pins.offer(pinning, message);
    }

    boolean areOpen() {
        return count > 0;
    }

    /** Posts the bindings that are left, and returns false if the queue has no room for all of them. */
    boolean bind(SendQueue queue) {
        Ranges memory = pins.ranges();
        while (bound.count() < count) {
            WorkRequest work = queue.reserve(0);
            if (work == null) {
                return false;
            }
            long position = bound.totalLength();
            long address = memory.addressAt(position);
            long length = Math.min(memory.restAt(position), MemoryWindow.MAX_BYTES);
            MemoryWindow window = window(bound.count());
            queue.bind(work, window, pins.get(memory.rangeAt(position)), address, length);
            bound.add(address, length, Integer.toUnsignedLong(window.key()));
        }
        return true;
    }

    /** Returns the message's ranges under the receiver's keys. There are none if it must go in packets. */
    Ranges ranges() {
        return areOpen() ? bound : pins.ranges();
    }

    /** Posts the invalidations that are left, and answers as {@link #bind} does. The owner hears when the last completes. */
    boolean invalidate(SendQueue queue, int owner) {
        for (; invalidated < count; invalidated++) {
            WorkRequest work = queue.reserve(0);
            if (work == null) {
                return false;
            }
            queue.invalidate(work, invalidated == count - 1 ? owner : WorkRequest.NO_OWNER, window(invalidated));
        }
        return true;
    }

    /** Ends the receiver's access at once, by destroying the windows that may be bound. */
    void revoke() {
        for (int i = 0; i < bound.count(); i++) {
            window(i).close();
        }
        release();
    }

    /** Gives the windows and the registrations back. No window may be bound any more. */
    void release() {
        for (int i = 0; i < count; i++) {
            window(i).release();
            windows[i] = null;
        }
        count = 0;
        invalidated = 0;
        bound.clear();
        pins.release();
    }

    private static long windowsFor(Payload message) {
        long needed = 0;
        for (int i = 0; i < message.rangeCount(); i++) {
            needed += (message.length(i) + MemoryWindow.MAX_BYTES - 1) / MemoryWindow.MAX_BYTES;
        }
        return needed;
    }

    private MemoryWindow window(int index) {
        return requireNonNull(windows[index]);
    }
}
