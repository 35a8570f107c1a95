package org.fabric.api;

import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Atomic operations on a peer's registered memory, as in fi_atomic(3); they need {@link Capability#ATOMIC}.
 *
 * <p>An operation covers as many elements as its operand holds, from 1 to the limit that the {@link Domain} gives, and
 * its other spans are as long as the operand. Each element changes atomically with respect to the other atomics that
 * the target's domain serves; the operation as a whole does not. Fetching needs {@link Access#REMOTE_READ} and changing
 * needs {@link Access#REMOTE_WRITE}. Errors are as in {@link RmaOperations}, and a target whose address is not a
 * multiple of the element's size ends with {@link ErrorCode#INVALID_ARGUMENT}.
 */
@ProviderType
public interface AtomicOperations {
    /** Applies an operation to each element. */
    boolean atomic(
            Peer peer,
            AtomicOp op,
            Datatype type,
            Span operand,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context);

    /** Applies an operation to each element, and puts the earlier values in {@code result}. */
    boolean fetchAtomic(
            Peer peer,
            AtomicOp op,
            Datatype type,
            Span operand,
            Span result,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context);

    /** Replaces each element for which the comparison holds, and puts all the earlier values in {@code result}. */
    boolean compareAtomic(
            Peer peer,
            CompareOp op,
            Datatype type,
            Span operand,
            Span compare,
            Span result,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context);
}
