package org.fabric.prov.shm;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.Completion;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Payload;
import org.fabric.util.peer.PeerPath;

/**
 * The own transport of a {@link SmallOwner}: the target serves its peers' operations in place, in order. It is for
 * stations that one thread drives, and knows sends, writes, reads and fetching sums.
 */
final class Wire implements Transport {
    private final TransportHost host;
    private final Map<Address, Wire> network;
    private final Function<TransportHost, PeerPath> openPeer;
    private final Address address;
    private final ArrayDeque<BooleanSupplier> inbox = new ArrayDeque<>();
    private PeerPath local;
    private long received;

    Wire(TransportHost host, Map<Address, Wire> network, Function<TransportHost, PeerPath> openPeer) {
        this.host = host;
        this.network = network;
        this.openPeer = openPeer;
        address = Address.of(AddressFormat.EFA, new byte[] {(byte) network.size(), 0, -1});
        network.put(address, this);
    }

    @Override
    public void start() {
        local = openPeer.apply(host);
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public boolean reaches(Address other) {
        return network.containsKey(other);
    }

    @Override
    public Route route(Source source) {
        Route shortcut = local == null ? null : local.route(source);
        return shortcut != null ? shortcut : new To(network.get(source.address()));
    }

    @Override
    public int progress() {
        if (inbox.isEmpty() || !inbox.peek().getAsBoolean()) {
            return 0;
        }
        inbox.remove();
        received++;
        return 1;
    }

    @Override
    public long prepareToSleep() {
        return inbox.isEmpty() ? FOREVER : 0;
    }

    @Override
    public boolean isFlushed() {
        return true;
    }

    @Override
    public void statistics(ObjLongConsumer<String> sink) {
        sink.accept("owner.received", received);
    }

    @Override
    public void close(Failure why) {
        inbox.clear();
    }

    /** Loses all that is on its way here, and learns that its sender has died. */
    void loseSender(Address sender) {
        inbox.clear();
        host.engine().lock();
        try {
            host.fail(host.source(sender), Failure.peerGone(sender, "has died"));
        } finally {
            host.engine().unlock();
        }
    }

    private static ByteBuffer bytesOf(Payload payload) {
        ByteBuffer bytes = ByteBuffer.allocate((int) payload.length());
        payload.copyTo(0, bytes, 0, bytes.capacity());
        return bytes;
    }

    private final class To implements Route {
        private final Wire target;

        To(Wire target) {
            this.target = target;
        }

        @Override
        public boolean connect() {
            return true;
        }

        @Override
        public boolean inject(
                boolean tagged, long tag, boolean hasData, long data, HostBuffer buffer, long offset, int length) {
            ByteBuffer bytes = bytesOf(new Payload().set(buffer, offset, length));
            Envelope envelope = new Envelope().set(tagged, tag, hasData, data, length);
            return target.inbox.add(() -> target.host.deliver(sender(), envelope, bytes, 0, false));
        }

        @Override
        public boolean post(Operation operation) {
            ByteBuffer bytes = bytesOf(operation.payload());
            Envelope envelope = new Envelope()
                    .set(
                            operation.isTagged(),
                            operation.tag(),
                            operation.hasData(),
                            operation.data(),
                            operation.length());
            return target.inbox.add(() -> operation.kind() == Completion.Kind.SEND
                    ? send(operation, envelope, bytes)
                    : access(operation, envelope, bytes));
        }

        private boolean send(Operation send, Envelope envelope, ByteBuffer bytes) {
            if (bytes.capacity() > 100_000) {
                return target.host.announce(sender(), envelope, new Rendezvous() {
                    @Override
                    protected void start(Operation receive) {
                        receive.payload().copyFrom(0, bytes, 0, (int) receive.length());
                        target.host.complete(receive);
                        host.complete(send);
                    }

                    @Override
                    protected void discard() {
                        host.complete(send);
                    }
                });
            }
            boolean taken = target.host.deliver(sender(), envelope, bytes, 0, false);
            if (taken) {
                host.complete(send);
            }
            return taken;
        }

        private boolean access(Operation operation, Envelope envelope, ByteBuffer bytes) {
            long key = operation.key();
            long at = operation.remoteAddress();
            int length = bytes.capacity();
            Operation served;
            if (operation.kind() == Completion.Kind.WRITE) {
                served = (Operation) target.host.admitWrite(sender(), key, at, envelope);
                served.payload().copyFrom(0, bytes, 0, length);
            } else if (operation.kind() == Completion.Kind.READ) {
                served = (Operation) target.host.admitRead(key, at, length);
                operation.payload().copyFrom(0, bytesOf(served.payload()), 0, length);
            } else {
                served = (Operation) target.host.admitAtomic(key, at, length, operation.atomic(), true);
                ByteBuffer result = ByteBuffer.allocate(length);
                operation.atomic().apply(served.payload(), bytes, 0, result, 0);
                operation.result().copyFrom(0, result, 0, length);
            }
            target.host.complete(served);
            host.complete(operation);
            return true;
        }

        private Source sender() {
            return target.host.source(address);
        }
    }
}
