package org.fabric.prov.efa.rdm;

import static java.util.Objects.requireNonNull;

import org.fabric.api.FabricException;
import org.fabric.prov.efa.wire.Ranges;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.verbs.Pin;
import org.fabric.util.verbs.RegistrationCache;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The first bytes of a payload, registered with the device: its ranges that are not empty, each with its pin. */
final class Pins {
    private static final Logger LOG = LoggerFactory.getLogger(Pins.class);

    /** The ranges, under the keys that a peer would read them by. */
    final Ranges ranges = new Ranges();

    private final @Nullable Pin[] pins = new Pin[Ranges.MAX_COUNT];

    /** Returns false, and holds nothing, if the device cannot be given this memory; the bytes are then copied. */
    boolean acquire(RdmTransport transport, Payload memory, long length, RegistrationCache.Use use) {
        try {
            for (int i = 0; ranges.totalLength() < length; i++) {
                HostBuffer buffer = memory.buffer(i);
                long part = Math.min(memory.length(i), length - ranges.totalLength());
                if (buffer.address() == 0) {
                    release();
                    return false;
                }
                if (part > 0) {
                    Pin pin = transport.adapter.registrations().acquire(buffer, memory.offset(i), part, use);
                    pins[ranges.count()] = pin;
                    ranges.add(buffer.address() + memory.offset(i), part, Integer.toUnsignedLong(pin.remoteKey()));
                }
            }
            return true;
        } catch (FabricException e) {
            if (transport.count(Statistic.REGISTRATION_FALLBACKS) == 1) {
                LOG.warn("transfers are copied where their memory cannot be registered: {}", e.getMessage());
            }
            release();
            return false;
        }
    }

    Pin get(int range) {
        return requireNonNull(pins[range]);
    }

    void release() {
        for (int i = 0; i < ranges.count(); i++) {
            get(i).release();
            pins[i] = null;
        }
        ranges.clear();
    }
}
