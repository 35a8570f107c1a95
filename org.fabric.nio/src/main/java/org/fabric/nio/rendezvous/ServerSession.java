package org.fabric.nio.rendezvous;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.fabric.api.FabricException;
import org.fabric.nio.link.Carrier;
import org.fabric.nio.link.Link;
import org.fabric.nio.loop.EventLoop;
import org.fabric.nio.shm.SharedCarrier;
import org.fabric.nio.stream.Connection;
import org.fabric.nio.stream.Upgrade;
import org.jspecify.annotations.Nullable;

/** The server's end of a session. It matches claims with the connections that its listener accepts, and makes their links. */
final class ServerSession extends Session {
    /** Shared memory costs a descriptor until the client has attached to it. */
    private static final int MAX_OPEN_GRANTS = 64;

    private static final int MAX_CLAIMS = 1 << 16;

    private final Probe probe;
    private final Candidates candidates;
    private final @Nullable InetAddress remoteHost;
    private final Consumer<ServerSession> onChange;
    private final Map<Long, Candidates.Claim> unmatched = new HashMap<>();
    private final Set<Grant> open = new HashSet<>();
    private final Set<Grant> queued = new LinkedHashSet<>();
    private List<String> offered = List.of();
    private @Nullable String clientAddress;
    private boolean lost;

    /**
     * Makes a session that has not started.
     *
     * @param remoteHost the client's address, or null if it came through the directory
     * @param onChange is told when the session has failed, and when it is lost
     */
    ServerSession(
            EventLoop loop,
            Carriers carriers,
            Probe probe,
            Candidates candidates,
            @Nullable InetAddress remoteHost,
            Consumer<ServerSession> onChange) {
        super(loop, carriers);
        this.probe = probe;
        this.candidates = candidates;
        this.remoteHost = remoteHost;
        this.onChange = onChange;
    }

    void start(SocketChannel channel) {
        if (attach(channel)) {
            when(carriers.providers(), this::offer);
        }
    }

    private void offer(List<String> providers) {
        offered = providers.stream()
                .filter(name -> remoteHost == null || !name.equals(SharedCarrier.PROVIDER))
                .toList();
        if (offered.isEmpty()) {
            refuse(Objects.requireNonNullElse(carriers.failure(), "no provider reaches other hosts"));
        } else {
            send(SideChannel.Verb.OFFER, SideChannel.VERSION, String.join(" ", offered));
        }
    }

    @Override
    public void received(SideChannel.Verb verb, long number, String text) throws IOException {
        if (verb == SideChannel.Verb.CHOICE && clientAddress == null) {
            open(text.split(" ", 2));
        } else if (verb == SideChannel.Verb.CLAIM) {
            claim(number, text);
        } else if (verb == SideChannel.Verb.MARKED) {
            if (negotiations.get(number) instanceof Grant grant) {
                grant.check();
                grant.finished();
            }
        } else {
            Candidates.Claim withdrawn = unmatched.remove(number);
            if (withdrawn != null) {
                candidates.withdraw(withdrawn);
            }
            receivedByEither(verb, number, text);
        }
    }

    private void open(String[] choice) throws ProtocolException {
        if (choice.length < 2 || !offered.contains(choice[0])) {
            throw new ProtocolException("the client chose a provider that was not offered");
        }
        clientAddress = choice[1];
        when(carriers.open(choice[0]), opened -> {
            send(SideChannel.Verb.READY, 0, "");
            ready(opened);
        });
    }

    private void claim(long number, String addresses) throws ProtocolException {
        if (unmatched.containsKey(number) || negotiations.containsKey(number)) {
            throw new ProtocolException("the client used the number " + number + " twice");
        }
        if (unmatched.size() >= MAX_CLAIMS) {
            send(SideChannel.Verb.END, number, "too many connections wait to be accepted");
        } else if (remoteHost != null && !addresses.startsWith(Negotiation.host(remoteHost) + " ")) {
            send(SideChannel.Verb.END, number, "the connection comes from another address than the side channel");
        } else if (failure() == null) {
            Candidates.Claim claim = new Candidates.Claim(addresses, connection -> matched(number, connection));
            unmatched.put(number, claim);
            candidates.claim(claim);
        }
    }

    private void matched(long number, Connection connection) {
        // The claim may be for a later connection with the same addresses, in which case this one has ended.
        Candidates.Claim claim = unmatched.get(number);
        if (claim != null && connection.upgrade().dropIfEnded(probe::isAlive)) {
            candidates.claim(claim);
            return;
        }
        Grant grant = new Grant(number, connection);
        if (unmatched.remove(number) == null) {
            grant.end(Objects.requireNonNullElse(failure(), "the client withdrew"), false);
        } else {
            grant.hold();
            grant.begin();
        }
    }

    @Override
    void fail(String why) {
        unmatched.values().forEach(candidates::withdraw);
        unmatched.clear();
        queued.clear();
        super.fail(why);
        onChange.accept(this);
    }

    @Override
    public void lost(String why) {
        lost = true;
        super.lost(why);
    }

    boolean isLost() {
        return lost;
    }

    private final class Grant extends Negotiation {
        Grant(long number, Connection connection) {
            super(ServerSession.this, number, connection);
        }

        @Override
        void step(Upgrade.Phase phase) {
            Carrier agreed = carrier;
            if (phase == Upgrade.Phase.LINKED) {
                connection.pump();
            } else if (agreed != null && open.size() >= MAX_OPEN_GRANTS) {
                queued.add(this);
            } else if (agreed != null) {
                queued.remove(this);
                open.add(this);
                invite(agreed);
            }
        }

        private void invite(Carrier agreed) {
            long challenge = random();
            try {
                Link link = connection
                        .upgrade()
                        .adopt(owner -> agreed.create(requireNonNull(clientAddress), owner), challenge, 0);
                if (link != null) {
                    send(SideChannel.Verb.GRANT, number, challenge + " " + link.invitation());
                }
            } catch (FabricException | IOException e) {
                end(Carriers.describe(e), true);
            }
        }

        @Override
        void finished() {
            queued.remove(this);
            open.remove(this);
            if (open.size() < MAX_OPEN_GRANTS && !queued.isEmpty()) {
                Grant next = queued.iterator().next();
                queued.remove(next);
                next.poke();
            }
        }
    }
}
