package org.fabric.shell.pingpong;

import static java.util.Objects.requireNonNull;

import org.fabric.api.Address;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.TransmitFlags;
import org.fabric.shell.pair.ControlChannel;
import org.fabric.shell.pair.RdmStack;
import org.jspecify.annotations.Nullable;

/** A link between unconnected endpoints, each of which inserts the other's name. */
final class RdmLink implements Link {
    private final RdmStack stack;
    private final RdmEndpoint endpoint;
    private final boolean tagged;
    private @Nullable Peer peer;

    RdmLink(RdmStack stack, boolean tagged) {
        this.stack = stack;
        this.tagged = tagged;
        endpoint = stack.endpoint();
    }

    @Override
    public void meetClient(ControlChannel control) throws InterruptedException {
        control.sendName(endpoint.address());
        peer = stack.peers().insert(control.receiveName());
    }

    @Override
    public void meetServer(ControlChannel control, Address server) {
        peer = stack.peers().insert(server);
        control.sendName(endpoint.address());
    }

    @Override
    public Info info() {
        return endpoint.info();
    }

    @Override
    public Buffers buffers() {
        return stack.buffers();
    }

    @Override
    public CompletionQueue queue() {
        return stack.queue();
    }

    @Override
    public boolean send(Buffer buffer, int length, TransmitFlags flags) {
        Peer target = requireNonNull(peer);
        return tagged
                ? endpoint.sendTagged(target, TAG, buffer, 0, length, flags, 0, null)
                : endpoint.send(target, buffer, 0, length, flags, 0, null);
    }

    @Override
    public boolean inject(Buffer buffer, int length) {
        Peer target = requireNonNull(peer);
        return tagged
                ? endpoint.injectTagged(target, TAG, buffer, 0, length)
                : endpoint.inject(target, buffer, 0, length);
    }

    @Override
    public boolean receive(Buffer buffer) {
        return tagged
                ? endpoint.receiveTagged(TAG, buffer, 0, buffer.size(), null)
                : endpoint.receive(buffer, 0, buffer.size(), null);
    }

    @Override
    public void close() {
        stack.close();
    }
}
