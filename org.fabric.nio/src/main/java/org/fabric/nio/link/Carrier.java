package org.fabric.nio.link;

/**
 * Makes the links between this process and one other, on one provider. Its methods throw
 * {@link org.fabric.api.FabricException} if they cannot.
 */
public interface Carrier extends AutoCloseable {
    /** Returns what the peer needs to {@link #connect}. */
    String address();

    /** Takes the peer's address. It comes once, before any link. */
    void connect(String peerAddress);

    /** Makes the server's end of a link. */
    Link create(Link.Owner owner);

    /** Makes the client's end of the link that gave this {@linkplain Link#invitation() invitation}. */
    Link join(String invitation, Link.Owner owner);

    /** Says that no more links will be made. Those that exist go on. */
    @Override
    void close();
}
