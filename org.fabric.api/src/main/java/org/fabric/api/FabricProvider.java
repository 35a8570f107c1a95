package org.fabric.api;

import java.util.List;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * A way to move data. Register it as an OSGi service, and in {@code META-INF/services} for a plain class path. A
 * provider only describes what it has; the {@link FabricRegistry} matches and ranks. When its bundle stops, it must
 * close every fabric that it opened. All methods may be called from any thread.
 */
@ConsumerType
public interface FabricProvider {
    /**
     * The service property that holds the {@link #name()}, so that a component can wait for one provider:
     * {@code @Reference(target = "(org.fabric.provider=shm)")}. The core registers a provider that lacks it a second
     * time, with it.
     */
    String NAME_PROPERTY = "org.fabric.provider";

    /** Returns the name, in lower case and without {@code ;}, {@code ,} or {@code ^}. */
    String name();

    /** Returns the version as {@code major.minor}. */
    default String version() {
        return "1.0";
    }

    /**
     * Returns the ranking; higher is better. The service property {@code service.ranking} beats it, and the setting
     * {@code FI_<NAME>_RANKING} beats both.
     */
    default int ranking() {
        return 0;
    }

    /** Returns the settings that this provider reads. The registry checks their values before it asks for offers. */
    default List<Setting<?>> settings() {
        return List.of();
    }

    /**
     * Describes every kind of endpoint that this provider can open now, each with all of its capabilities. If a setting
     * leaves it with none, the reason should name that setting: the registry then logs it as a warning.
     *
     * @param hints only for resolving the node, service and addresses; filtering by the rest would hide the reasons
     */
    Offers offers(Hints hints, Settings settings);

    /**
     * Takes the place of {@link #offers(Hints, Settings)} where the hints name {@link Capability#HMEM} and a runtime's
     * driver works. A provider that can move its memory adds that capability.
     */
    default Offers offers(Hints hints, Settings settings, DeviceRuntime devices) {
        return offers(hints, settings);
    }

    /** Opens the fabric of one of this provider's entries, which the registry may have narrowed. */
    Fabric openFabric(Info info, Settings settings);

    /** Takes the place of {@link #openFabric(Info, Settings)} for an entry with {@link Capability#HMEM}. */
    default Fabric openFabric(Info info, Settings settings, DeviceRuntime devices) {
        return openFabric(info, settings);
    }

    /**
     * Describes the endpoints that are open now, for {@code fi_stat} and JMX. Their users may be in the middle of any
     * call, whatever {@link Threading} they asked for.
     */
    default List<EndpointSnapshot> endpoints() {
        return List.of();
    }

    /**
     * Introduces the other providers on a plain class path, where there is no service registry in which an owner could
     * find its peer. It is called once, before the first query.
     */
    default void usePeers(List<FabricProvider> others) {}

    /**
     * Starts to carry part of the traffic of another provider's endpoint, as in fi_peer(3). Only providers that offer
     * {@link Capability#PEER} can. That is reserved for this project's own, as the data path to the owner is internal.
     *
     * @throws FabricException {@link ErrorCode#NOT_SUPPORTED} if this provider cannot work for that owner
     */
    default PeerTransport openPeer(PeerOwner owner, Settings settings) {
        throw new FabricException(ErrorCode.NOT_SUPPORTED, "provider " + name() + " does not offer FI_PEER");
    }
}
