package org.fabric.nio;

import org.fabric.nio.link.Link;

/** The owner of a link that belongs to no connection. */
public final class Unowned implements Link.Owner {
    @Override
    public void ringPeer() {}

    @Override
    public void linkChanged() {}
}
