package org.fabric.prov.efa.send;

import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * The requests and data for one peer that do not count as arrived yet, in the order in which they were made. The device
 * delivers in any order, but a receiver cannot use a message until it has all earlier ones. So a packet counts only
 * once the peer's device has acknowledged it and all before it.
 */
final class UnackedPackets {
    private final ArrayDeque<WorkRequest> packets = new ArrayDeque<>();

    /** The id after that of the last message which counted as sent because the peer's device had it. */
    private int sentUpTo;

    void add(WorkRequest packet) {
        packets.addLast(packet);
    }

    /** Removes the oldest packet if the device has acknowledged it, and otherwise returns null. */
    @Nullable
    WorkRequest pollArrived() {
        WorkRequest first = packets.peekFirst();
        if (first == null || !first.returned) {
            return null;
        }
        if (first.kind == WorkRequest.Kind.MESSAGE || first.kind == WorkRequest.Kind.INJECT) {
            sentUpTo = first.messageId + 1;
        }
        return packets.removeFirst();
    }

    /** Removes the oldest packet, whatever has become of it. Returns null if there is none. */
    @Nullable
    WorkRequest poll() {
        return packets.pollFirst();
    }

    /** Returns how many messages and atomics, from an id on, counted as sent or came before one that did. */
    int sentFrom(int messageId) {
        return Math.max(0, sentUpTo - messageId);
    }
}
