package org.fabric.prov.efa.rdm;

import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The transfers of one link, by the ids that packets name them with. Ids count up, so a late packet finds nothing. */
final class Transfers {
    private @Nullable Transfer[] slots = new Transfer[4];
    private int size;
    private int nextId;

    int size() {
        return size;
    }

    void add(Transfer transfer) {
        if (2 * size >= slots.length) {
            // Ids in different slots stay so under a longer mask.
            List<Transfer> all = toList();
            slots = new Transfer[2 * slots.length];
            all.forEach(other -> slots[slot(other.id)] = other);
        }
        do {
            transfer.id = nextId++ & Integer.MAX_VALUE;
        } while (slots[slot(transfer.id)] != null);
        slots[slot(transfer.id)] = transfer;
        size++;
    }

    void remove(Transfer transfer) {
        slots[slot(transfer.id)] = null;
        size--;
    }

    @Nullable
    Transfer find(int id) {
        Transfer transfer = slots[slot(id)];
        return transfer != null && transfer.id == id ? transfer : null;
    }

    /** Searches for the transfer whose other half has this id. */
    @Nullable
    Transfer findByPeerId(int peerId) {
        for (Transfer transfer : slots) {
            if (transfer != null && transfer.peerId == peerId && peerId != Transfer.NONE) {
                return transfer;
            }
        }
        return null;
    }

    @Nullable
    Inflow findAwaitingResend(int messageId) {
        for (Transfer transfer : slots) {
            if (transfer instanceof Inflow inflow && inflow.awaitsResendOf(messageId)) {
                return inflow;
            }
        }
        return null;
    }

    boolean anyMatch(Predicate<Transfer> condition) {
        for (int slot = 0; slot < slots.length && size > 0; slot++) {
            Transfer transfer = slots[slot];
            if (transfer != null && condition.test(transfer)) {
                return true;
            }
        }
        return false;
    }

    List<Transfer> toList() {
        return Stream.of(slots).filter(Objects::nonNull).toList();
    }

    private int slot(int id) {
        return id & (slots.length - 1);
    }
}
