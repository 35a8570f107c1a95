package org.fabric.util.endpoint.receive;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.MessageBytes;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.match.MessageTable;
import org.fabric.util.memory.UserMemory;
import org.fabric.util.transfer.IntrusiveList;
import org.jspecify.annotations.Nullable;

/** A message that waits for a receive: its bytes, or the rendezvous that will fetch them. */
final class UnexpectedMessage extends MessageTable.Message implements Rendezvous.Place, MessageBytes {
    final Envelope envelope = new Envelope();
    final ByteBuffer bytes;

    @Nullable
    SourceState source;

    @Nullable
    Rendezvous rendezvous;

    /** Its place in the order of arrival. */
    long arrival;

    boolean claimed;

    /** Why a claimed message can no longer be fetched. */
    @Nullable
    Failure failure;

    /** Its place in the {@link Prefetcher}'s list, which it leaves together with its rendezvous. */
    IntrusiveList.@Nullable Node<UnexpectedMessage> prefetchNode;

    @Nullable
    UnexpectedMessage nextSpare;

    UnexpectedMessage(int capacity) {
        bytes = ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN);
    }

    SourceState source() {
        return requireNonNull(source);
    }

    @Override
    public void passTo(Rendezvous successor) {
        takeRendezvous();
        rendezvous = successor;
        Rendezvous.Control.setPlace(successor, this);
    }

    /** Parts it from its rendezvous, and returns that if it had one. */
    @Nullable
    Rendezvous takeRendezvous() {
        Rendezvous taken = rendezvous;
        if (taken != null) {
            rendezvous = null;
            if (prefetchNode != null) {
                prefetchNode.unlink();
            }
            Rendezvous.Control.setPlace(taken, null);
        }
        return taken;
    }

    @Override
    public void copyTo(UserMemory target, long position, int count) {
        target.copyFrom(position, bytes, 0, count);
    }
}
