package org.fabric.api;

import org.osgi.annotation.versioning.ProviderType;

/** A peer's wish to connect. Answer it once: pass it to {@link Domain#accept}, or reject it. */
@ProviderType
public interface ConnectionRequest {
    /** Returns where the request arrived. */
    PassiveEndpoint listener();

    /** Returns the address of the endpoint that asks. */
    Address from();

    /**
     * Turns the peer away. It gets {@link ErrorCode#CONNECTION_REFUSED}, and this private data.
     *
     * @param data at most {@link Info#connectionDataSize()} bytes
     * @throws ClosedException if the request has been answered, or its listener is closed
     */
    void reject(byte[] data);
}
