package org.fabric.api;

import org.osgi.annotation.versioning.ProviderType;

/** A constant that has a name in libfabric. {@link Symbols} parses and prints these names. */
@ProviderType
public interface Symbolic {
    /** Returns the name in libfabric's headers, such as {@code FI_TAGGED}. */
    String symbol();
}
