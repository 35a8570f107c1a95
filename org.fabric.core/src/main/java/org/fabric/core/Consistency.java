package org.fabric.core;

import java.util.Collections;
import java.util.Set;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.Capability;
import org.fabric.api.DomainCapability;
import org.fabric.api.Info;
import org.fabric.api.Symbols;

/** Finds offers that contradict themselves. Such an offer is a provider's mistake, and would mislead the ranking. */
final class Consistency {
    private Consistency() {}

    static void check(Provider provider, Info offer, Verdict verdict) {
        verdict.require(
                provider.owns(offer),
                "fabric_attr.prov_name",
                because(provider.name(), "its provider's name"),
                offer.provider());

        Set<Capability> caps = Capabilities.withDirections(offer.caps());
        String offered = Symbols.format(offer.caps());
        for (DomainCapability domainCap : offer.domainCaps()) {
            verdict.require(
                    caps.contains(domainCap.capability()),
                    "caps",
                    because(domainCap.symbol(), "domain_attr.caps"),
                    offered);
        }
        for (Capability capability : caps) {
            Set<Capability> anyOf = Capabilities.prerequisites(capability);
            if (!anyOf.isEmpty() && Collections.disjoint(anyOf, caps)) {
                verdict.require(
                        false, "caps", because("one of " + Symbols.format(anyOf), capability.symbol()), offered);
            }
        }

        verdict.require(
                offer.injectSize() <= offer.maxMessageSize(),
                "tx_attr.inject_size",
                because("at most " + offer.maxMessageSize(), "ep_attr.max_msg_size"),
                offer.injectSize());
        offer.source().ifPresent(address -> checkFormat("src_addr", address, offer, verdict));
        offer.destination().ifPresent(address -> checkFormat("dest_addr", address, offer, verdict));
    }

    private static void checkFormat(String field, Address address, Info offer, Verdict verdict) {
        AddressFormat format = offer.addressFormat();
        verdict.require(
                Matching.covers(format, address.format()), field, because(format.symbol(), "addr_format"), address);
    }

    private static String because(String wanted, String otherField) {
        return wanted + " (the offer contradicts " + otherField + ")";
    }
}
