package org.fabric.util.endpoint.receive;

import org.fabric.api.Endpoint;
import org.fabric.api.Peer;
import org.jspecify.annotations.Nullable;

/**
 * Whom the completions of one source's messages name, as one reference.
 *
 * @param peer is null where each shows the peer that its receive has named
 */
record Parties(
        Endpoint endpoint, @Nullable Peer peer, @Nullable Peer sender) {}
