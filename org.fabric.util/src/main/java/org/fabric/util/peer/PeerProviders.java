package org.fabric.util.peer;

import java.util.List;
import java.util.function.Supplier;
import org.fabric.api.Capability;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.PeerTransport;
import org.fabric.api.Settings;
import org.fabric.util.endpoint.TransportHost;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens local paths with the first provider that offers {@link Capability#PEER}. */
public final class PeerProviders implements LocalPath.Opener {
    private static final Logger LOG = LoggerFactory.getLogger(PeerProviders.class);

    private final Supplier<List<FabricProvider>> candidates;
    private final Settings settings;

    /**
     * Creates an opener for the endpoints of one fabric.
     *
     * @param candidates gives the other providers; it is asked for each endpoint, because bundles come and go
     */
    public PeerProviders(Supplier<List<FabricProvider>> candidates, Settings settings) {
        this.candidates = candidates;
        this.settings = settings;
    }

    @Override
    public @Nullable PeerPath open(TransportHost host) {
        PeerTransport opened = candidates.get().stream()
                .filter(this::canBePeer)
                .findFirst()
                .map(provider -> provider.openPeer(host, settings))
                .orElse(null);
        if (opened == null || opened instanceof PeerPath) {
            return (PeerPath) opened;
        }
        LOG.warn(
                "{} is not a peer of the toolkit, so {} does without",
                opened,
                host.info().provider());
        opened.close();
        return null;
    }

    private boolean canBePeer(FabricProvider provider) {
        try {
            return provider.offers(Hints.builder().build(), settings).entries().stream()
                    .anyMatch(entry -> entry.caps().contains(Capability.PEER));
        } catch (RuntimeException | LinkageError e) {
            LOG.debug("a provider failed when asked to be a peer", e);
            return false;
        }
    }
}
