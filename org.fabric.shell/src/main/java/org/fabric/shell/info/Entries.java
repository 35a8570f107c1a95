package org.fabric.shell.info;

import java.util.List;
import java.util.Optional;
import org.fabric.api.Address;
import org.fabric.api.Info;
import org.fabric.api.ProviderInfo;

/** Describes entries under libfabric's field names and in its order. Fields that an {@link Info} lacks are left out. */
final class Entries {
    private final List<ProviderInfo> providers;

    Entries(List<ProviderInfo> providers) {
        this.providers = providers;
    }

    Fields summary(Info info) {
        return new Fields()
                .add("fabric", info.fabricName())
                .add("domain", info.domainName())
                .add("version", version(info))
                .add("type", info.endpointType())
                .add("protocol", info.protocol());
    }

    Fields details(Info info) {
        return new Fields()
                .addFlags("caps", info.caps())
                .addFlags("mode", info.modes())
                .add("addr_format", info.addressFormat())
                .add("src_addrlen", length(info.source()))
                .add("dest_addrlen", length(info.destination()))
                .add("src_addr", info.source().map(Address::withoutSecret).orElse(null))
                .add("dest_addr", info.destination().map(Address::withoutSecret).orElse(null))
                .add("fi_tx_attr", transmit(info))
                .add("fi_rx_attr", receive(info))
                .add("fi_ep_attr", endpoint(info))
                .add("fi_domain_attr", domain(info))
                .add("fi_fabric_attr", fabric(info));
    }

    private static Fields transmit(Info info) {
        return new Fields()
                .addFlags("msg_order", info.orderings())
                .add("inject_size", info.injectSize())
                .add("size", info.transmitQueueSize())
                .add("iov_limit", info.spanLimit());
    }

    private static Fields receive(Info info) {
        return new Fields()
                .addFlags("msg_order", info.orderings())
                .add("size", info.receiveQueueSize())
                .add("iov_limit", info.spanLimit());
    }

    private static Fields endpoint(Info info) {
        return new Fields()
                .add("type", info.endpointType())
                .add("protocol", info.protocol())
                .add("protocol_version", info.protocolVersion())
                .add("max_msg_size", info.maxMessageSize());
    }

    private static Fields domain(Info info) {
        return new Fields()
                .add("name", info.domainName())
                .add("threading", info.threading())
                .addFlags("mr_mode", info.registrationModes())
                .add("cq_data_size", info.remoteDataSize())
                .addFlags("caps", info.domainCaps());
    }

    private Fields fabric(Info info) {
        return new Fields()
                .add("name", info.fabricName())
                .add("prov_name", info.provider())
                .add("prov_version", version(info));
    }

    private static int length(Optional<Address> address) {
        return address.map(present -> present.withoutSecret().bytes().length).orElse(0);
    }

    /** The version is unknown only if the provider has gone since it made the offer. */
    private String version(Info info) {
        return providers.stream()
                .filter(provider -> (info.provider() + ";").startsWith(provider.name() + ";"))
                .map(ProviderInfo::version)
                .findFirst()
                .orElse("unknown");
    }
}
