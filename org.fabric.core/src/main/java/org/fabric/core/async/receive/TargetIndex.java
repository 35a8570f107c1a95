package org.fabric.core.async.receive;

import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.fabric.api.Buffer;
import org.fabric.api.Span;

/** Receives into the application's memory, by the buffer that they fill. Receives that allocate are left out. */
final class TargetIndex {
    private final IdentityHashMap<Buffer, Set<Receive>> byBuffer = new IdentityHashMap<>();

    void add(Receive receive) {
        if (receive.target != null) {
            byBuffer.computeIfAbsent(receive.target.buffer(), buffer -> new LinkedHashSet<>())
                    .add(receive);
        }
    }

    void remove(Receive receive) {
        if (receive.target != null && !byBuffer.isEmpty()) {
            byBuffer.computeIfPresent(
                    receive.target.buffer(), (buffer, same) -> same.remove(receive) && same.isEmpty() ? null : same);
        }
    }

    /** Returns those that would fill some of the memory of another receive. */
    List<Receive> sharingMemoryWith(Receive receive) {
        Span target = receive.target;
        if (target == null) {
            return List.of();
        }
        return byBuffer.getOrDefault(target.buffer(), Set.of()).stream()
                .filter(other -> other.target != null && overlap(target, other.target))
                .toList();
    }

    private static boolean overlap(Span one, Span other) {
        return one.offset() < other.offset() + other.length() && other.offset() < one.offset() + one.length();
    }
}
