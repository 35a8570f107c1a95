package org.fabric.util.mesh;

import org.fabric.api.Address;
import org.jspecify.annotations.Nullable;

/**
 * A request for a connection that has arrived whole. The {@link Mesh} answers it exactly once, at once or much later,
 * so it should hold few resources.
 *
 * @param <L> the provider's links
 */
public interface ConnectRequest<L extends Link> {
    /** Returns the host that it came from, with the port at which the caller claims to listen. */
    Address from();

    /** Returns the address that the caller dialled. */
    Address to();

    /** Returns the caller's {@link Link#token()}, or libfabric's process id. */
    long token();

    /** Returns null if the caller is libfabric. */
    @Nullable
    Credentials credentials();

    /** Returns whether the caller is known to have given up. */
    boolean hasLeft();

    /**
     * Accepts, with the link's {@link Link#credentials()}, and throws nothing. The outcome goes to {@link
     * Mesh#established}, {@link Mesh#withdrawn} or {@link Mesh#fail}, now or later.
     */
    void accept(L link);

    /** Rejects, with data on which libfabric dials again, followed by the rejection. */
    void reject(Rejection why);
}
