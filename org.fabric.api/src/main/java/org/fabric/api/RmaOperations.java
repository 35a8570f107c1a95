package org.fabric.api;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Reads and writes of a peer's registered memory, as in fi_rma(3); they need {@link Capability#RMA}.
 *
 * <p>A range outside the {@link RemoteRegion} as described is an exception. The target checks again against the region
 * as it is, and changes no byte if that fails. A read or a delivery-complete write then ends with
 * {@link ErrorCode#KEY_REJECTED} for an unknown key or a closed region, or {@link ErrorCode#ACCESS_DENIED} for a wrong
 * range or a missing right. Where a device checks, and cannot tell these apart, it may be either.
 */
@ProviderType
public interface RmaOperations {
    /** Writes to a region. */
    default boolean write(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            @Nullable Object context) {
        return write(peer, buffer, offset, length, region, regionOffset, TransmitFlags.NONE, 0, context);
    }

    /**
     * Writes to a region. With {@link TransmitFlag#REMOTE_DATA}, the peer gets a {@link Completion.Kind#REMOTE_WRITE}.
     */
    boolean write(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            @Nullable Object context);

    /** Writes up to {@link Info#spanLimit()} spans, one after another, to a region. The list is not kept. */
    boolean write(
            Peer peer,
            List<Span> spans,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            long data,
            @Nullable Object context);

    /**
     * Writes up to {@link Info#injectSize()} bytes. The buffer is free again at once, and only a failure is reported.
     */
    boolean injectWrite(Peer peer, Buffer buffer, long offset, long length, RemoteRegion region, long regionOffset);

    /** Reads from a region. */
    default boolean read(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            @Nullable Object context) {
        return read(peer, buffer, offset, length, region, regionOffset, TransmitFlags.NONE, context);
    }

    /** Reads from a region. */
    boolean read(
            Peer peer,
            Buffer buffer,
            long offset,
            long length,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context);

    /** Reads from a region into up to {@link Info#spanLimit()} spans in turn. The list is not kept. */
    boolean read(
            Peer peer,
            List<Span> spans,
            RemoteRegion region,
            long regionOffset,
            TransmitFlags flags,
            @Nullable Object context);
}
