package org.fabric.util.verbs;

import static java.util.Objects.requireNonNull;

import java.util.function.Consumer;
import org.fabric.api.FabricException;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.transfer.Ranges;
import org.jspecify.annotations.Nullable;

/** The first bytes of a payload, registered with a device: its ranges that are not empty, each with its pin. */
public final class Pins {
    private final Ranges ranges = new Ranges();
    private final @Nullable Pin[] pins = new Pin[Ranges.MAX_COUNT];

    /**
     * Where pins come from, and who is told when the device refuses one.
     *
     * @param step a power of two, to which a range that grants peers nothing is widened within its buffer
     */
    public record Policy(RegistrationCache cache, Consumer<FabricException> onRefusal, int step) {
        /** Creates one that pins exactly what is asked for. */
        public Policy(RegistrationCache cache, Consumer<FabricException> onRefusal) {
            this(cache, onRefusal, 1);
        }

        private Pin pin(HostBuffer buffer, long offset, long length, RegistrationCache.Use use) {
            if (step == 1 || use == RegistrationCache.Use.REMOTE_SOURCE) {
                return cache.acquire(buffer, offset, length, use);
            }
            long start = offset & -step;
            long end = Math.min(buffer.size(), (offset + length + step - 1) & -step);
            return cache.acquire(buffer, start, end - start, use);
        }
    }

    /** Returns false, and holds nothing, if the device cannot be given this memory; the bytes are then copied. */
    public boolean acquire(Policy pinning, Payload memory, long length, RegistrationCache.Use use) {
        try {
            for (int i = 0; ranges.totalLength() < length; i++) {
                HostBuffer buffer = memory.buffer(i);
                long part = Math.min(memory.length(i), length - ranges.totalLength());
                if (buffer.dmaAddress() == 0) {
                    release();
                    return false;
                }
                if (part > 0) {
                    Pin pin = pinning.pin(buffer, memory.offset(i), part, use);
                    pins[ranges.count()] = pin;
                    ranges.add(buffer.dmaAddress() + memory.offset(i), part, Integer.toUnsignedLong(pin.remoteKey()));
                }
            }
            for (int i = 0; i < ranges.count(); i++) {
                pinning.cache().countUse(get(i), ranges.length(i));
            }
            return true;
        } catch (FabricException e) {
            pinning.onRefusal().accept(e);
            release();
            return false;
        }
    }

    /**
     * Registers a message for its receiver to read, and answers as {@link #acquire} does. It must lie in one buffer:
     * closing a buffer withdraws its keys alone, and would leave the others of a canceled send readable.
     */
    public boolean offer(Policy pinning, Payload message) {
        for (int i = 1; i < message.rangeCount(); i++) {
            if (!message.buffer(i).equals(message.buffer(0))) {
                return false;
            }
        }
        return acquire(pinning, message, message.length(), RegistrationCache.Use.REMOTE_SOURCE);
    }

    /** Returns the ranges, under the keys that a peer would read them by. */
    public Ranges ranges() {
        return ranges;
    }

    public Pin get(int range) {
        return requireNonNull(pins[range]);
    }

    /** Gives the pins back. The keys of an {@link #offer} are useless to a peer from then on. */
    public void release() {
        for (int i = 0; i < ranges.count(); i++) {
            get(i).release();
            pins[i] = null;
        }
        ranges.clear();
    }
}
