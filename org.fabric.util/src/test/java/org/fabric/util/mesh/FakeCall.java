package org.fabric.util.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import org.fabric.api.Address;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.inet.SocketAddresses;

/** One attempt to connect: a request, its answer, and the caller's confirmation. It then is the connection. */
final class FakeCall implements ConnectRequest<FakeLink> {
    private final FakeNetwork network;
    private final FakeLink caller;
    private final Address from;
    private final Credentials credentials;
    private FakeLink callee;
    private boolean arrived;
    private boolean answered;

    FakeCall(FakeLink caller) {
        this.caller = caller;
        network = caller.endpoint.network;
        Address own = caller.endpoint.address();
        from = SocketAddresses.withPort(caller.callingAddress(own), SocketAddresses.port(own))
                .withoutSecret();
        credentials = Credentials.read(caller.credentials().appendTo(new byte[0]), 0);
        network.later(this::arrive);
    }

    boolean hasArrived() {
        return arrived;
    }

    /** Tells the other end, if there is one, that an end has dropped this call. */
    void hangUp(FakeLink leaver) {
        FakeLink other = leaver.equals(caller) ? callee : caller;
        tell(other, () -> {
            other.call = null;
            if (other.state == LinkState.ACCEPTING) {
                other.endpoint.mesh.withdrawn(other);
            } else {
                other.endpoint.mesh.fail(other, Failure.peerGone(other.source.address(), "has closed"));
            }
        });
    }

    @Override
    public Address from() {
        return from;
    }

    @Override
    public Address to() {
        return caller.source.address();
    }

    @Override
    public long token() {
        return caller.token();
    }

    @Override
    public Credentials credentials() {
        return credentials;
    }

    @Override
    public boolean hasLeft() {
        return !equals(caller.call);
    }

    @Override
    public void accept(FakeLink link) {
        answer();
        callee = link;
        link.call = this;
        link.endpoint.mesh.reached(link);
        Credentials shown = link.credentials();
        tell(caller, () -> {
            if (caller.endpoint.mesh.accepted(caller, shown)) {
                caller.established(link.endpoint, link.token());
                tell(link, () -> link.established(caller.endpoint, token()));
            }
        });
    }

    @Override
    public void reject(Rejection why) {
        answer();
        Rejection heard = Rejection.read(why.appendTo(new byte[0]), 0);
        tell(caller, () -> {
            caller.call = null;
            caller.endpoint.mesh.rejected(caller, heard);
        });
    }

    private void arrive() {
        FakeEndpoint listener = network.listeners.get(FakeNetwork.address(SocketAddresses.port(to())));
        if (hasLeft() || (listener != null && listener.firewalled)) {
            return;
        }
        if (listener == null) {
            caller.call = null;
            caller.endpoint.mesh.unreachable(caller, Failure.peerGone(to(), "does not listen"));
        } else {
            arrived = true;
            caller.endpoint.mesh.reached(caller);
            listener.arrive(() -> listener.mesh.request(this));
        }
    }

    private void answer() {
        assertThat(answered).as("answered before").isFalse();
        answered = true;
    }

    /** Has an event happen at one end, unless that end has dropped this call by then. */
    private void tell(FakeLink end, Runnable event) {
        if (end != null) {
            network.later(() -> end.endpoint.arrive(() -> {
                if (equals(end.call)) {
                    event.run();
                }
            }));
        }
    }
}
