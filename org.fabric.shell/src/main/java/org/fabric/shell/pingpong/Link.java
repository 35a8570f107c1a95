package org.fabric.shell.pingpong;

import org.fabric.api.Address;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.CompletionQueue;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Info;
import org.fabric.api.TransmitFlags;
import org.fabric.shell.pair.ControlChannel;
import org.fabric.shell.pair.Station;

/**
 * Messages to and from one peer: all that depends on the type of endpoint. A transfer returns whether it was accepted.
 */
interface Link extends AutoCloseable {
    /** The tag of every message in tagged mode. */
    long TAG = 1234;

    static Link open(FabricRegistry registry, Info info, boolean tagged) {
        return switch (info.endpointType()) {
            case RDM -> new RdmLink(Station.reliable(registry, info), tagged);
            case DGRAM -> new DgramLink(Station.datagram(registry, info));
            case MSG -> MsgLink.open(registry, info, tagged);
        };
    }

    /** Sends the server's name, and then learns of the client. */
    void meetClient(ControlChannel control) throws InterruptedException;

    /** Makes the client known to the server, whose name has come. */
    void meetServer(ControlChannel control, Address server) throws InterruptedException;

    Info info();

    Buffers buffers();

    CompletionQueue queue();

    boolean send(Buffer buffer, int length, TransmitFlags flags);

    boolean inject(Buffer buffer, int length);

    boolean receive(Buffer buffer);

    @Override
    void close();
}
