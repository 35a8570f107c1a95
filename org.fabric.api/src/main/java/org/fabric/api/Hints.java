package org.fabric.api;

import static java.util.Objects.requireNonNull;

import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What an application needs; see {@link FabricRegistry} for how it is matched. Immutable. A field that is not set
 * accepts anything, and a size is a minimum.
 */
public final class Hints {
    private final @Nullable String provider;
    private final @Nullable String fabricName;
    private final @Nullable String domainName;
    private final @Nullable EndpointType endpointType;
    private final Set<Capability> caps;
    private final Set<Capability> preferredCaps;
    private final Set<DomainCapability> domainCaps;
    private final Set<Mode> modes;
    private final Set<RegistrationMode> registrationModes;
    private final Set<Ordering> orderings;
    private final Threading threading;
    private final @Nullable AddressFormat addressFormat;
    private final @Nullable Address source;
    private final @Nullable Address destination;
    private final @Nullable String sourceNode;
    private final @Nullable String sourceService;
    private final @Nullable String destinationNode;
    private final @Nullable String destinationService;
    private final long maxMessageSize;
    private final int injectSize;
    private final int transmitQueueSize;
    private final int receiveQueueSize;
    private final int spanLimit;
    private final int remoteDataSize;
    private final @Nullable AuthKey authKey;

    private Hints(Builder builder) {
        provider = builder.provider;
        fabricName = builder.fabricName;
        domainName = builder.domainName;
        endpointType = builder.endpointType;
        caps = builder.caps;
        preferredCaps = builder.preferredCaps;
        domainCaps = builder.domainCaps;
        modes = builder.modes;
        registrationModes = builder.registrationModes;
        orderings = builder.orderings;
        threading = builder.threading;
        addressFormat = builder.addressFormat;
        source = builder.source;
        destination = builder.destination;
        sourceNode = builder.sourceNode;
        sourceService = builder.sourceService;
        destinationNode = builder.destinationNode;
        destinationService = builder.destinationService;
        maxMessageSize = builder.maxMessageSize;
        injectSize = builder.injectSize;
        transmitQueueSize = builder.transmitQueueSize;
        receiveQueueSize = builder.receiveQueueSize;
        spanLimit = builder.spanLimit;
        remoteDataSize = builder.remoteDataSize;
        authKey = builder.authKey;
    }

    /** Returns a builder of hints that ask for nothing yet. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the hints that ask for nothing. */
    public static Hints any() {
        return builder().build();
    }

    /**
     * Returns the hints of a server that listens at an address, such as {@code 0.0.0.0:4000} or {@code fi_shm://server}. With
     * port 0 the system picks one, and clients need the endpoint's whole {@link Endpoint#address()}, which has a secret.
     *
     * @throws FabricException if {@link Address#parse} does
     */
    public static Hints listenAt(String address) {
        return builder().source(Address.parse(address)).build();
    }

    /** Returns the hints of a client that names its servers as {@code host:port}, which rules out shm and efa. */
    public static Hints overIp() {
        return builder().addressFormat(AddressFormat.SOCKADDR).build();
    }

    /** Returns these hints with a {@linkplain #authKey() shared key}. */
    public Hints withAuthKey(AuthKey key) {
        return toBuilder().authKey(key).build();
    }

    /** Returns a builder that starts with these values. */
    public Builder toBuilder() {
        return new Builder(this);
    }

    /**
     * Returns the providers to consider, in the syntax of {@code FI_PROVIDER}: names joined by commas, in any letter
     * case, or after a {@code ^} the names to leave out.
     */
    public Optional<String> provider() {
        return Optional.ofNullable(provider);
    }

    /** Returns the name that the fabric must have. */
    public Optional<String> fabricName() {
        return Optional.ofNullable(fabricName);
    }

    /** Returns the name that the domain must have. */
    public Optional<String> domainName() {
        return Optional.ofNullable(domainName);
    }

    /** Returns the kind of service. */
    public Optional<EndpointType> endpointType() {
        return Optional.ofNullable(endpointType);
    }

    /** Returns the capabilities that an entry must have. */
    public Set<Capability> caps() {
        return caps;
    }

    /** Returns the capabilities that rank an entry higher, and that it keeps if it has them. */
    public Set<Capability> preferredCaps() {
        return preferredCaps;
    }

    /** Returns the domain capabilities that an entry must have. */
    public Set<DomainCapability> domainCaps() {
        return domainCaps;
    }

    /** Returns the modes that an entry may require; by default all. */
    public Set<Mode> modes() {
        return modes;
    }

    /**
     * Returns the registration modes that an entry may require; by default the four that this API hides: local, virtual
     * address, allocated and provider key.
     */
    public Set<RegistrationMode> registrationModes() {
        return registrationModes;
    }

    /** Returns the orderings that an entry must promise. */
    public Set<Ordering> orderings() {
        return orderings;
    }

    /** Returns who will serialise calls. */
    public Threading threading() {
        return threading;
    }

    /** Returns the format that addresses must have. */
    public Optional<AddressFormat> addressFormat() {
        return Optional.ofNullable(addressFormat);
    }

    /** Returns the address that the endpoint is to have. */
    public Optional<Address> source() {
        return Optional.ofNullable(source);
    }

    /** Returns an address that the endpoint must be able to reach. */
    public Optional<Address> destination() {
        return Optional.ofNullable(destination);
    }

    /**
     * Returns the local host, interface or name, for the provider to resolve into a source address. At {@code 0.0.0.0} or
     * {@code ::} an endpoint listens everywhere, and so it does at a host's own name that resolves only to loopback.
     */
    public Optional<String> sourceNode() {
        return Optional.ofNullable(sourceNode);
    }

    /** Returns the local port or service, for the provider to resolve into a source address. */
    public Optional<String> sourceService() {
        return Optional.ofNullable(sourceService);
    }

    /** Returns the peer's host or name, for the provider to resolve into a destination address. */
    public Optional<String> destinationNode() {
        return Optional.ofNullable(destinationNode);
    }

    /** Returns the peer's port or service, for the provider to resolve into a destination address. */
    public Optional<String> destinationService() {
        return Optional.ofNullable(destinationService);
    }

    /** Returns the least {@link Info#maxMessageSize()}. */
    public long maxMessageSize() {
        return maxMessageSize;
    }

    /** Returns the least {@link Info#injectSize()}. */
    public int injectSize() {
        return injectSize;
    }

    /** Returns the least {@link Info#transmitQueueSize()}. */
    public int transmitQueueSize() {
        return transmitQueueSize;
    }

    /** Returns the least {@link Info#receiveQueueSize()}. */
    public int receiveQueueSize() {
        return receiveQueueSize;
    }

    /** Returns the least {@link Info#spanLimit()}. */
    public int spanLimit() {
        return spanLimit;
    }

    /** Returns the least {@link Info#remoteDataSize()}. */
    public int remoteDataSize() {
        return remoteDataSize;
    }

    /**
     * Returns the key that the endpoint and its peers must share. Only entries that {@linkplain Info#supportsAuthKey()
     * can check it} match. If it is empty, the setting {@code FI_AUTH_KEY} or {@code FI_AUTH_KEY_FILE} may give one.
     */
    public Optional<AuthKey> authKey() {
        return Optional.ofNullable(authKey);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Hints that && fields().equals(that.fields());
    }

    @Override
    public int hashCode() {
        return fields().hashCode();
    }

    /** Returns the fields that differ from those of {@link #any()}. */
    @Override
    public String toString() {
        Map<String, @Nullable Object> set = fields();
        set.entrySet().removeAll(any().fields().entrySet());
        set.replaceAll((name, value) ->
                name.matches("(source|destination)(Node)?") ? AddressText.quote(String.valueOf(value)) : value);
        return set.toString();
    }

    private Map<String, @Nullable Object> fields() {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>();
        fields.put("provider", provider);
        fields.put("fabricName", fabricName);
        fields.put("domainName", domainName);
        fields.put("endpointType", endpointType);
        fields.put("caps", caps);
        fields.put("preferredCaps", preferredCaps);
        fields.put("domainCaps", domainCaps);
        fields.put("modes", modes);
        fields.put("registrationModes", registrationModes);
        fields.put("orderings", orderings);
        fields.put("threading", threading);
        fields.put("addressFormat", addressFormat);
        fields.put("source", source);
        fields.put("destination", destination);
        fields.put("sourceNode", sourceNode);
        fields.put("sourceService", sourceService);
        fields.put("destinationNode", destinationNode);
        fields.put("destinationService", destinationService);
        fields.put("maxMessageSize", maxMessageSize);
        fields.put("injectSize", injectSize);
        fields.put("transmitQueueSize", transmitQueueSize);
        fields.put("receiveQueueSize", receiveQueueSize);
        fields.put("spanLimit", spanLimit);
        fields.put("remoteDataSize", remoteDataSize);
        fields.put("authKey", authKey);
        return fields;
    }

    /** Collects the fields; each method sets the one of the same name. */
    public static final class Builder {
        private @Nullable String provider;
        private @Nullable String fabricName;
        private @Nullable String domainName;
        private @Nullable EndpointType endpointType;
        private Set<Capability> caps = Set.of();
        private Set<Capability> preferredCaps = Set.of();
        private Set<DomainCapability> domainCaps = Set.of();
        private Set<Mode> modes = Sets.copy(Mode.class, EnumSet.allOf(Mode.class));
        private Set<RegistrationMode> registrationModes = Sets.copy(
                RegistrationMode.class,
                EnumSet.of(
                        RegistrationMode.LOCAL,
                        RegistrationMode.VIRTUAL_ADDRESS,
                        RegistrationMode.ALLOCATED,
                        RegistrationMode.PROVIDER_KEY));
        private Set<Ordering> orderings = Set.of();
        private Threading threading = Threading.SAFE;
        private @Nullable AddressFormat addressFormat;
        private @Nullable Address source;
        private @Nullable Address destination;
        private @Nullable String sourceNode;
        private @Nullable String sourceService;
        private @Nullable String destinationNode;
        private @Nullable String destinationService;
        private long maxMessageSize;
        private int injectSize;
        private int transmitQueueSize;
        private int receiveQueueSize;
        private int spanLimit;
        private int remoteDataSize;
        private @Nullable AuthKey authKey;

        private Builder() {}

        private Builder(Hints from) {
            provider = from.provider;
            fabricName = from.fabricName;
            domainName = from.domainName;
            endpointType = from.endpointType;
            caps = from.caps;
            preferredCaps = from.preferredCaps;
            domainCaps = from.domainCaps;
            modes = from.modes;
            registrationModes = from.registrationModes;
            orderings = from.orderings;
            threading = from.threading;
            addressFormat = from.addressFormat;
            source = from.source;
            destination = from.destination;
            sourceNode = from.sourceNode;
            sourceService = from.sourceService;
            destinationNode = from.destinationNode;
            destinationService = from.destinationService;
            maxMessageSize = from.maxMessageSize;
            injectSize = from.injectSize;
            transmitQueueSize = from.transmitQueueSize;
            receiveQueueSize = from.receiveQueueSize;
            spanLimit = from.spanLimit;
            remoteDataSize = from.remoteDataSize;
            authKey = from.authKey;
        }

        public Builder provider(@Nullable String value) {
            provider = value;
            return this;
        }

        public Builder fabricName(@Nullable String value) {
            fabricName = value;
            return this;
        }

        public Builder domainName(@Nullable String value) {
            domainName = value;
            return this;
        }

        public Builder endpointType(@Nullable EndpointType value) {
            endpointType = value;
            return this;
        }

        public Builder caps(Set<Capability> value) {
            caps = Sets.copy(Capability.class, value);
            return this;
        }

        public Builder preferredCaps(Set<Capability> value) {
            preferredCaps = Sets.copy(Capability.class, value);
            return this;
        }

        public Builder domainCaps(Set<DomainCapability> value) {
            domainCaps = Sets.copy(DomainCapability.class, value);
            return this;
        }

        public Builder modes(Set<Mode> value) {
            modes = Sets.copy(Mode.class, value);
            return this;
        }

        public Builder registrationModes(Set<RegistrationMode> value) {
            registrationModes = Sets.copy(RegistrationMode.class, value);
            return this;
        }

        public Builder orderings(Set<Ordering> value) {
            orderings = Sets.copy(Ordering.class, value);
            return this;
        }

        public Builder threading(Threading value) {
            threading = requireNonNull(value);
            return this;
        }

        public Builder addressFormat(@Nullable AddressFormat value) {
            addressFormat = value;
            return this;
        }

        public Builder source(@Nullable Address value) {
            source = value;
            return this;
        }

        public Builder destination(@Nullable Address value) {
            destination = value;
            return this;
        }

        public Builder sourceNode(@Nullable String value) {
            sourceNode = value;
            return this;
        }

        public Builder sourceService(@Nullable String value) {
            sourceService = value;
            return this;
        }

        public Builder destinationNode(@Nullable String value) {
            destinationNode = value;
            return this;
        }

        public Builder destinationService(@Nullable String value) {
            destinationService = value;
            return this;
        }

        public Builder maxMessageSize(long value) {
            maxMessageSize = Limits.nonNegative("maxMessageSize", value);
            return this;
        }

        public Builder injectSize(int value) {
            injectSize = Limits.nonNegative("injectSize", value);
            return this;
        }

        public Builder transmitQueueSize(int value) {
            transmitQueueSize = Limits.nonNegative("transmitQueueSize", value);
            return this;
        }

        public Builder receiveQueueSize(int value) {
            receiveQueueSize = Limits.nonNegative("receiveQueueSize", value);
            return this;
        }

        public Builder spanLimit(int value) {
            spanLimit = Limits.nonNegative("spanLimit", value);
            return this;
        }

        public Builder remoteDataSize(int value) {
            remoteDataSize = Limits.nonNegative("remoteDataSize", value);
            return this;
        }

        /** Takes no null, so that a key which failed to load cannot leave a server open. */
        public Builder authKey(AuthKey value) {
            authKey = requireNonNull(value);
            return this;
        }

        public Hints build() {
            return new Hints(this);
        }
    }
}
