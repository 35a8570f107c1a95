package org.fabric.util.endpoint.front;

import java.util.List;
import java.util.function.Function;
import org.fabric.api.Buffer;
import org.fabric.api.DgramEndpoint;
import org.fabric.api.Peer;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.endpoint.operation.Bindings;
import org.fabric.util.endpoint.transmit.Transmitter;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/** The front of a datagram endpoint. Its transport sees only untagged sends without remote data. */
public final class ToolkitDgramEndpoint extends ToolkitEndpoint implements DgramEndpoint {
    private ToolkitDgramEndpoint(Engine engine, Bindings bindings) {
        super(engine, bindings);
    }

    /** Opens an endpoint on a new transport. The engine's lock must be held. */
    public static ToolkitDgramEndpoint open(
            Engine engine, Bindings bindings, Function<TransportHost, Transport> factory) {
        ToolkitDgramEndpoint endpoint = new ToolkitDgramEndpoint(engine, bindings);
        endpoint.start(factory);
        return endpoint;
    }

    @Override
    public boolean send(
            Peer peer, Buffer buffer, long offset, long length, TransmitFlags flags, @Nullable Object context) {
        return sendMessage(peer, false, 0, buffer, offset, length, checked(flags), 0, context);
    }

    @Override
    public boolean send(Peer peer, List<Span> spans, TransmitFlags flags, @Nullable Object context) {
        return sendMessage(peer, false, 0, spans, checked(flags), 0, context);
    }

    @Override
    public boolean inject(Peer peer, Buffer buffer, long offset, long length) {
        return injectMessage(peer, false, 0, buffer, offset, length, false, 0);
    }

    @Override
    public boolean receive(Buffer buffer, long offset, long length, ReceiveFlags flags, @Nullable Object context) {
        return receiveMessage(null, false, 0, 0, buffer, offset, length, flags, context);
    }

    @Override
    public boolean receive(List<Span> spans, ReceiveFlags flags, @Nullable Object context) {
        return receiveMessage(null, false, 0, 0, spans, flags, context);
    }

    private static TransmitFlags checked(TransmitFlags flags) {
        Transmitter.forbid(flags, TransmitFlag.DELIVERY_COMPLETE, "a datagram");
        Transmitter.forbid(flags, TransmitFlag.REMOTE_DATA, "a datagram");
        return flags;
    }
}
