package org.fabric.shell.pingpong;

import org.fabric.api.Buffer;
import org.fabric.api.DgramEndpoint;
import org.fabric.api.TransmitFlags;
import org.fabric.shell.pair.Station;

/** Datagrams. Nothing is sent again, so a lost one ends the run when the wait for it does. */
final class DgramLink extends UnconnectedLink<DgramEndpoint> {
    DgramLink(Station<DgramEndpoint> station) {
        super(station);
    }

    @Override
    public boolean send(Buffer buffer, int length, TransmitFlags flags) {
        return endpoint.send(peer(), buffer, 0, length, flags, null);
    }

    @Override
    public boolean inject(Buffer buffer, int length) {
        return endpoint.inject(peer(), buffer, 0, length);
    }

    @Override
    public boolean receive(Buffer buffer) {
        return endpoint.receive(buffer, 0, buffer.size(), null);
    }
}
