package org.fabric.util.endpoint.handover;

import java.util.List;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.source.SourceState;

/**
 * Copies of the small messages that lay behind the cut of a {@link Handover}. Their sender posts them again, but their
 * sends may have completed, so they must arrive even if it dies first.
 *
 * @param messages in the order in which they were sent
 * @param arrivalsBefore how many of the source's small messages came before them
 */
record Salvage(List<Message> messages, long arrivalsBefore) {
    /** One message. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    record Message(Envelope envelope, byte[] bytes) {}

    /** Returns those that have not come by the other path yet. */
    List<Message> missing(SourceState source) {
        return messages.subList(
                (int) Math.min(source.smallArrivals() - arrivalsBefore, messages.size()), messages.size());
    }
}
