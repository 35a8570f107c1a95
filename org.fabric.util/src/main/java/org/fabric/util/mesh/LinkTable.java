package org.fabric.util.mesh;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.fabric.api.Address;
import org.fabric.util.endpoint.Source;
import org.jspecify.annotations.Nullable;

/** The links of a mesh that have not ended, by source and by address. */
final class LinkTable<L extends Link> {
    private final Function<Source, L> factory;
    private final Supplier<Address> ownAddress;
    private final PeerTable<L> table = new PeerTable<>();
    /** The accepting ends of the connections that the endpoint has to itself. They share a source with the dialling ends. */
    private final List<L> twins = new ArrayList<>();

    LinkTable(Function<Source, L> factory, Supplier<Address> ownAddress) {
        this.factory = factory;
        this.ownAddress = ownAddress;
    }

    /** Returns the link to a source, and makes it if there is none. */
    L link(Source source) {
        L link = table.find(source);
        if (link == null) {
            link = factory.apply(source);
            table.add(source, link);
        }
        return link;
    }

    /** Returns a snapshot of the links to an address. */
    List<L> at(Address address) {
        return table.at(address);
    }

    /** Returns the link between a request's two addresses or, failing that, any link to its caller. */
    @Nullable
    L find(ConnectRequest<?> request) {
        List<L> links = table.at(request.from());
        return links.stream()
                .filter(link -> link.isCalledAt(request.to(), ownAddress.get()))
                .findFirst()
                .orElse(links.isEmpty() ? null : links.get(0));
    }

    /** Returns whether a request is for another of this endpoint's addresses than a link is. */
    boolean isForAnotherAddress(ConnectRequest<?> request, Link link) {
        return !link.isCalledAt(request.to(), ownAddress.get());
    }

    @Nullable
    L find(Source source) {
        return table.find(source);
    }

    /** Makes the accepting end for a link on which the endpoint dials itself. */
    L addTwin(L dialer) {
        L twin = factory.apply(dialer.source);
        twin.twin = dialer;
        dialer.twin = twin;
        twins.add(twin);
        return twin;
    }

    void remove(Link link) {
        if (!table.remove(link.source, link)) {
            twins.remove(link);
        }
    }

    List<L> snapshot() {
        List<L> links = new ArrayList<>(table.values());
        links.addAll(twins);
        return links;
    }
}
