package org.fabric.prov.shm;

import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.Capability;
import org.fabric.api.DomainCapability;
import org.fabric.api.EndpointType;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Ordering;
import org.fabric.api.Protocol;
import org.fabric.api.RegistrationMode;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.memory.HostBuffers;

/** What shm offers. */
final class ShmOffer {
    static final String SCHEME = "fi_shm://";

    static final Info ENTRY = Info.builder("shm", EndpointType.RDM)
            .protocol(Protocol.SHM)
            .protocolVersion(Segment.VERSION)
            .addressFormat(AddressFormat.STRING)
            .caps(EnumSet.of(
                    Capability.MSG,
                    Capability.TAGGED,
                    Capability.RMA,
                    Capability.ATOMIC,
                    Capability.SEND,
                    Capability.RECV,
                    Capability.READ,
                    Capability.WRITE,
                    Capability.REMOTE_READ,
                    Capability.REMOTE_WRITE,
                    Capability.MULTI_RECV,
                    Capability.TAGGED_MULTI_RECV,
                    Capability.DIRECTED_RECV,
                    Capability.TAGGED_DIRECTED_RECV,
                    Capability.SOURCE,
                    Capability.RMA_EVENT,
                    Capability.LOCAL_COMM,
                    Capability.AV_USER_ID,
                    Capability.PEER))
            .domainCaps(EnumSet.of(DomainCapability.LOCAL_COMM, DomainCapability.AV_USER_ID, DomainCapability.PEER))
            .registrationModes(EnumSet.of(RegistrationMode.PROVIDER_KEY))
            // Requests are served in turn, but the bytes of a large message wait for their receive.
            .orderings(EnumSet.complementOf(EnumSet.of(Ordering.READ_AFTER_SEND, Ordering.WRITE_AFTER_SEND)))
            .maxMessageSize(Long.MAX_VALUE)
            .injectSize(4096)
            .transmitQueueSize(1024)
            .receiveQueueSize(65_536)
            .spanLimit(4)
            .remoteDataSize(Long.BYTES)
            .build();

    private ShmOffer() {}

    /** Returns the offer with the addresses that the hints name. */
    static Offers resolve(Hints hints) {
        HostBuffers.prepare();
        NativeFile.requireSealedMemory();
        Optional<Address> source = hints.source().or(() -> address(hints.sourceNode(), hints.sourceService()));
        Optional<Address> destination =
                hints.destination().or(() -> address(hints.destinationNode(), hints.destinationService()));
        return Stream.concat(source.stream(), destination.stream())
                .filter(address -> address.format() != AddressFormat.STRING)
                .findFirst()
                .map(address -> Offers.none(address + " is not an address of shm, such as " + SCHEME + "server"))
                .orElseGet(() -> Offers.of(List.of(ENTRY.toBuilder()
                        .source(source.orElse(null))
                        .destination(destination.orElse(null))
                        .build())));
    }

    private static Optional<Address> address(Optional<String> node, Optional<String> service) {
        return Stream.concat(node.stream(), service.stream())
                .reduce((first, second) -> first + ":" + second)
                .map(name -> Address.parse(name.contains("://") ? name : SCHEME + name));
    }
}
