package org.fabric.nio.rendezvous;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.fabric.api.FabricException;
import org.fabric.nio.link.Carrier;
import org.fabric.nio.loop.EventLoop;
import org.fabric.nio.shm.SharedCarrier;
import org.fabric.nio.stream.Connection;
import org.fabric.nio.stream.Upgrade;
import org.jspecify.annotations.Nullable;

/** The client's end of a session. It picks the provider, claims connections and sends their markers. */
final class ClientSession extends Session {
    /** Whether every connection to the listener's address surely goes to this server, and so may wait for its link. */
    final boolean ownsPort;

    private final boolean sameHost;
    private final Probe probe;
    private final Consumer<ClientSession> onRetired;
    private @Nullable Carrier chosen;
    private boolean offered;
    private long claims;

    /** Takes what to tell when new connections should no longer use this session. */
    ClientSession(
            EventLoop loop,
            Carriers carriers,
            boolean sameHost,
            boolean ownsPort,
            Probe probe,
            Consumer<ClientSession> onRetired) {
        super(loop, carriers);
        this.sameHost = sameHost;
        this.ownsPort = ownsPort;
        this.probe = probe;
        this.onRetired = onRetired;
    }

    /** Starts on a channel to a process that is known to own the listener. */
    void start(SocketChannel channel) {
        if (attach(channel)) {
            List.copyOf(negotiations.values()).forEach(Negotiation::check);
        }
    }

    void claim(Connection connection, InetSocketAddress client, InetSocketAddress server) {
        Claim claim = new Claim(++claims, connection, Negotiation.addresses(client, server));
        String failure = failure();
        if (failure == null) {
            claim.begin();
        } else {
            claim.end(failure, false);
        }
    }

    @Override
    public void received(SideChannel.Verb verb, long number, String text) throws IOException {
        if (verb == SideChannel.Verb.OFFER && !offered) {
            offered = true;
            if (number == SideChannel.VERSION) {
                when(carriers.providers(), own -> choose(own, List.of(text.split(" "))));
            } else {
                refuse("the server speaks version " + number + ", and the client " + SideChannel.VERSION);
            }
        } else if (verb == SideChannel.Verb.READY && chosen != null) {
            ready(chosen);
        } else if (verb == SideChannel.Verb.GRANT && carrier != null) {
            if (negotiations.get(number) instanceof Claim claim) {
                claim.join(carrier, text);
            }
        } else if (verb == SideChannel.Verb.RETIRED) {
            onRetired.accept(this);
        } else {
            receivedByEither(verb, number, text);
        }
    }

    private void choose(List<String> own, List<String> theirs) {
        String provider = own.stream()
                .filter(name -> theirs.contains(name) && (sameHost || !name.equals(SharedCarrier.PROVIDER)))
                .findFirst()
                .orElse(null);
        if (provider == null) {
            refuse(Objects.requireNonNullElse(
                    carriers.failure(), "no provider joins the client's " + own + " and the server's " + theirs));
            return;
        }
        when(carriers.open(provider), opened -> {
            chosen = opened;
            send(SideChannel.Verb.CHOICE, 0, provider + " " + opened.address());
        });
    }

    @Override
    public void lost(String why) {
        super.lost(why);
        onRetired.accept(this);
    }

    private final class Claim extends Negotiation {
        private final String addresses;
        private boolean claimed;
        private boolean reported;

        Claim(long number, Connection connection, String addresses) {
            super(ClientSession.this, number, connection);
            this.addresses = addresses;
        }

        @Override
        void step(Upgrade.Phase phase) {
            if (!claimed && isAttached()) {
                claimed = true;
                if (ownsPort) {
                    hold();
                }
                send(SideChannel.Verb.CLAIM, number, addresses);
            } else if (phase == Upgrade.Phase.LINKED) {
                connection.upgrade().tryMark(probe::isWritable);
            }
            if (!reported && connection.upgrade().phase() == Upgrade.Phase.MARKED) {
                reported = true;
                send(SideChannel.Verb.MARKED, number, "");
            }
        }

        void join(Carrier agreed, String grant) throws ProtocolException {
            String[] parts = grant.split(" ", 2);
            if (parts.length < 2) {
                throw new ProtocolException("a grant lacks its invitation");
            }
            if (!ownsPort) {
                hold();
            }
            try {
                connection.upgrade().adopt(owner -> agreed.join(parts[1], owner), Long.parseLong(parts[0]), random());
                check();
            } catch (FabricException | IOException e) {
                end(Carriers.describe(e), true);
            }
        }
    }
}
