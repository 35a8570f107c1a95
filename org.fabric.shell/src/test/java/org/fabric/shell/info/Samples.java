package org.fabric.shell.info;

import java.util.Set;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.Capability;
import org.fabric.api.DomainCapability;
import org.fabric.api.EndpointType;
import org.fabric.api.Info;
import org.fabric.api.Ordering;
import org.fabric.api.Protocol;
import org.fabric.api.RegistrationMode;

final class Samples {
    static final Info SHM = Info.builder("shm", EndpointType.RDM)
            .protocol(Protocol.SHM)
            .protocolVersion(1)
            .caps(Set.of(Capability.TAGGED, Capability.MSG, Capability.LOCAL_COMM))
            .domainCaps(Set.of(DomainCapability.LOCAL_COMM))
            .registrationModes(Set.of(RegistrationMode.PROVIDER_KEY))
            .orderings(Set.of(Ordering.SEND_AFTER_SEND))
            .source(Address.parse("fi_shm://8142"))
            .maxMessageSize(Long.MAX_VALUE)
            .injectSize(4096)
            .transmitQueueSize(1024)
            .receiveQueueSize(2048)
            .spanLimit(4)
            .remoteDataSize(8)
            .build();

    static final Info VERBS = Info.builder("verbs;ofi_rxm", EndpointType.RDM)
            .fabricName("IB-0xfe80")
            .domainName("rxe0")
            .protocol(Protocol.RXM)
            .addressFormat(AddressFormat.SOCKADDR_IN)
            .build();

    private Samples() {}
}
