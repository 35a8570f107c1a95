package org.fabric.nio.link;

/** Makes the links of one provider. Its methods throw {@link org.fabric.api.FabricException} if they cannot. */
public interface Carrier extends AutoCloseable {
    /** Returns what a server needs to reach this process; empty if it needs nothing. */
    String address();

    /** Makes the server's end of a link to the process that has this {@link #address()}. */
    Link create(String clientAddress, Link.Owner owner);

    /** Makes the client's end of the link that gave this {@linkplain Link#invitation() invitation}. */
    Link join(String invitation, Link.Owner owner);

    @Override
    void close();
}
