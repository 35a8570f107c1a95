package org.fabric.prov.verbs.rxm.queue;

import org.fabric.prov.verbs.rxm.wire.Packet;
import org.fabric.util.transfer.Violation;

/**
 * Takes what arrives on a link. A method returns false if its request has to wait, and is then called again later. It
 * throws a {@link Violation} if the peer has broken the protocol.
 */
public interface PacketHandler {
    /** Takes a packet, which is valid only during the call unless its {@link ReceiveBuffers} are retained. */
    boolean received(Packet packet, ReceiveBuffers buffers);

    /** Takes the remote data of a write that a libfabric peer's device has made. */
    boolean written(int length, long data);
}
