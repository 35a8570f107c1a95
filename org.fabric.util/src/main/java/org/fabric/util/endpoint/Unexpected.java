package org.fabric.util.endpoint;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.util.match.Matcher;
import org.jspecify.annotations.Nullable;

/** A message that waits for a receive: its bytes, or the rendezvous that will fetch them. */
final class Unexpected extends Matcher.Message {
    final Envelope envelope = new Envelope();
    final ByteBuffer bytes;

    @Nullable
    Source source;

    @Nullable
    Rendezvous rendezvous;

    /** Its place in the order of arrival. */
    long arrival;

    boolean claimed;

    /** Why a claimed message can no longer be fetched. */
    @Nullable
    Failure failure;

    Unexpected(int capacity) {
        bytes = ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN);
    }
}
