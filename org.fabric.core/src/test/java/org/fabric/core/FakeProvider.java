package org.fabric.core;

import static org.fabric.api.Capability.MSG;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.fabric.api.Capability;
import org.fabric.api.Domain;
import org.fabric.api.DomainCapability;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.EndpointType;
import org.fabric.api.Fabric;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Setting;
import org.fabric.api.Settings;

/** A provider whose offers, ranking and settings a test chooses. */
class FakeProvider implements FabricProvider {
    final List<Info> opened = new ArrayList<>();
    int timesAsked;
    Settings lastSettings;
    List<Setting<?>> declared = List.of();
    List<EndpointSnapshot> endpoints = List.of();

    private final String name;
    private final int ranking;
    private final Supplier<Offers> offers;

    FakeProvider(String name, int ranking, Supplier<Offers> offers) {
        this.name = name;
        this.ranking = ranking;
        this.offers = offers;
    }

    static FakeProvider provider(String name, int ranking, Info.Builder... offers) {
        List<Info> entries = Stream.of(offers).map(Info.Builder::build).toList();
        return new FakeProvider(name, ranking, () -> Offers.of(entries));
    }

    /** A provider of one plain entry. */
    static FakeProvider provider(String name, int ranking) {
        return provider(name, ranking, offer(name, MSG));
    }

    /** An RDM entry with these capabilities, and with the domain capabilities that go with them. */
    static Info.Builder offer(String provider, Capability... caps) {
        Set<Capability> all = Set.of(caps);
        return Info.builder(provider, EndpointType.RDM)
                .caps(all)
                .domainCaps(Stream.of(DomainCapability.values())
                        .filter(each -> all.contains(each.capability()))
                        .collect(Collectors.toSet()));
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public int ranking() {
        return ranking;
    }

    @Override
    public List<Setting<?>> settings() {
        return declared;
    }

    @Override
    public Offers offers(Hints hints, Settings settings) {
        timesAsked++;
        lastSettings = settings;
        return offers.get();
    }

    @Override
    public List<EndpointSnapshot> endpoints() {
        return endpoints;
    }

    @Override
    public Fabric openFabric(Info info, Settings settings) {
        opened.add(info);
        lastSettings = settings;
        return emptyFabric();
    }

    private static Fabric emptyFabric() {
        return new Fabric() {
            @Override
            public Domain openDomain(Info entry) {
                throw new UnsupportedOperationException();
            }

            @Override
            public void close() {}
        };
    }
}
