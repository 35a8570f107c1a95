package org.fabric.shell.pingpong;

import org.fabric.api.Buffer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.TransmitFlags;
import org.fabric.shell.pair.Station;

/** Reliable messages, tagged or not. */
final class RdmLink extends UnconnectedLink<RdmEndpoint> {
    private final boolean tagged;

    RdmLink(Station<RdmEndpoint> station, boolean tagged) {
        super(station);
        this.tagged = tagged;
    }

    @Override
    public boolean send(Buffer buffer, int length, TransmitFlags flags) {
        return tagged
                ? endpoint.sendTagged(peer(), TAG, buffer, 0, length, flags, 0, null)
                : endpoint.send(peer(), buffer, 0, length, flags, 0, null);
    }

    @Override
    public boolean inject(Buffer buffer, int length) {
        return tagged
                ? endpoint.injectTagged(peer(), TAG, buffer, 0, length)
                : endpoint.inject(peer(), buffer, 0, length);
    }

    @Override
    public boolean receive(Buffer buffer) {
        return tagged
                ? endpoint.receiveTagged(TAG, buffer, 0, buffer.size(), null)
                : endpoint.receive(buffer, 0, buffer.size(), null);
    }
}
