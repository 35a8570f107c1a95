package org.fabric.prov.efa.datagram;

import static java.util.Objects.requireNonNull;

import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.device.Port;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.verbs.Slab;
import org.jspecify.annotations.Nullable;

/** The datagrams that the device has yet to send, by packet. */
final class Sender {
    private final TransportHost host;
    private final Port port;
    private final Slab packets;
    private final @Nullable Link[] links;

    /** Null for an inject. */
    private final @Nullable Operation[] operations;

    private long sent;

    Sender(TransportHost host, Port port, Slab packets) {
        this.host = host;
        this.port = port;
        this.packets = packets;
        links = new Link[packets.capacity()];
        operations = new Operation[packets.capacity()];
    }

    boolean inject(Link link, HostBuffer buffer, long offset, int length) {
        if (port.sendRoom() == 0) {
            return false;
        }
        int packet = packets.take();
        buffer.copyTo(offset, packets.bytes(), packets.index(packet), length);
        send(link, packet, length);
        return true;
    }

    boolean post(Link link, Operation operation) {
        if (port.sendRoom() == 0) {
            return false;
        }
        int packet = packets.take();
        int length = (int) operation.length();
        operation.payload().copyTo(0, packets.bytes(), packets.index(packet), length);
        operation.sourceCopied();
        send(link, packet, length);
        operations[packet] = operation;
        return true;
    }

    void ended(int packet, @Nullable DeviceError error) {
        Link link = requireNonNull(links[packet]);
        Operation operation = operations[packet];
        links[packet] = null;
        operations[packet] = null;
        packets.give(packet);
        if (error != null) {
            Failure failure = port.explain(error, "a datagram", link.destination.address(), 0);
            if (operation == null) {
                host.fault(link.source, failure);
            } else {
                host.fail(operation, failure);
            }
        } else if (operation != null) {
            host.complete(operation);
        }
        link.release();
        host.eased();
    }

    long sent() {
        return sent;
    }

    /** Ends what is pending, once the port has closed. */
    void close(Failure why) {
        for (int packet = 0; packet < links.length; packet++) {
            Link link = links[packet];
            Operation operation = operations[packet];
            if (link != null) {
                link.release();
            }
            if (operation != null) {
                host.fail(operation, why);
            }
        }
    }

    private void send(Link link, int packet, int length) {
        port.send(packet, link.destination, packets, packet, length);
        links[packet] = link.retain();
        sent++;
    }
}
