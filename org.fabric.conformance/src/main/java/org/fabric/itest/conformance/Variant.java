package org.fabric.itest.conformance;

import java.util.Set;
import org.fabric.api.Capability;
import org.fabric.api.Info;

/** A constant of an enum parameter that changes which capabilities a {@link Conformance} test needs. */
interface Variant {
    void adjust(Set<Capability> needs, Info entry);
}
