package org.fabric.util.mesh;

import static java.util.Objects.requireNonNull;

import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.List;
import java.util.function.ObjLongConsumer;
import java.util.function.Predicate;
import org.fabric.api.Address;
import org.fabric.api.FabricException;
import org.fabric.util.address.PeerEntry;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.PeerPolicy;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.Source;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.inet.Secrets;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Libc;
import org.fabric.util.peer.LocalPath;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The peers of a {@link Mesh} that are reached through shared memory, with no connection. Two rules keep that invisible.
 *
 * <p><b>A peer is local or has a link, never both.</b> So one path keeps its order and reports its death. A local caller
 * that has a link is refused, and a local peer's request for a link is put off until that peer has been handed over.
 *
 * <p><b>The local path gives no verdicts.</b> It admits a caller that the {@link Authenticator} would admit, and
 * lets it wait a moment for its insertion. Any other is handed over to a link, where it learns its error. There is no call back, because only
 * processes of this user can use the path.
 */
final class LocalPeers extends PeerPolicy implements ToolkitAddressVector.Listener {
    /** Each costs two mappings, of which Linux gives a process 65,530. Further peers get links. */
    private static final int MAX_COUNT = 4096;

    private static final Logger LOG = LoggerFactory.getLogger(LocalPeers.class);

    private final TransportHost host;
    private final LinkTable<?> links;
    private final Identities identities;
    private final LocalPath path = new LocalPath();
    private final PeerTable<LocalPeer> peers = new PeerTable<>();

    private int eagerBytes;
    private long ownIncarnation;
    private @Nullable LocalNames names;
    private @Nullable Predicate<Address> wildcard;

    private static final class LocalPeer {
        final Source source;
        final Address name;

        /** The address by which it knows this endpoint. */
        final Address calls;

        /** The secret that it was called with, or empty. */
        String secret = "";

        LocalPeer(Source source, Address name, Address calls) {
            this.source = source;
            this.name = name;
            this.calls = calls;
        }
    }

    LocalPeers(TransportHost host, LinkTable<?> links, Identities identities) {
        super(host);
        this.host = host;
        this.links = links;
        this.identities = identities;
    }

    /** See {@link Mesh#start}. */
    void open(LocalPath.Opener opener, @Nullable Predicate<Address> listensAt, int ownersEagerBytes) {
        eagerBytes = ownersEagerBytes;
        wildcard = listensAt;
        path.open(host, opener);
        host.vector().addListener(this);
    }

    void close() {
        host.vector().removeListener(this);
    }

    /** Returns the local route to a source, or null if it needs a link. */
    @Nullable
    Route route(Source source) {
        Address address = source.address();
        if (peers.at(address).isEmpty()) {
            Address name = mayJoin(address) && !source.hasLeftPeerPath() ? locate(address) : null;
            if (name == null) {
                return null;
            }
            add(new LocalPeer(source, name, host.address().withoutSecret()));
        }
        return has(source) ? path.route(source) : null;
    }

    boolean has(Source source) {
        return peers.find(source) != null;
    }

    /** Returns whether a request is for a link between the two addresses of a live local peer. */
    boolean isCaller(ConnectRequest<?> request) {
        peers.at(request.from()).forEach(peer -> path.check(peer.source));
        return peerAt(request.from(), request.to()) != null;
    }

    boolean isEmpty() {
        return peers.values().isEmpty();
    }

    void statistics(ObjLongConsumer<String> sink) {
        path.statistics(sink);
        sink.accept("peers.shm", peers.values().size());
    }

    @Override
    public boolean screensCallers() {
        return true;
    }

    @Override
    public int eagerBytes() {
        return eagerBytes;
    }

    @Override
    public Address name(Address own) {
        names = new LocalNames(host.info());
        return wildcard != null ? names.everywhere(own) : names.at(own);
    }

    @Override
    public long newIncarnation() {
        ownIncarnation = Credentials.incarnation(Secrets.of(host.address()), (int) Libc.random());
        return ownIncarnation;
    }

    @Override
    public Address nameOf(Source target) {
        LocalPeer peer = peers.find(target);
        return peer != null ? peer.name : requireNonNull(names).at(target.address());
    }

    @Override
    public Address addressFor(Source target, Address own) {
        return requireNonNull(peers.find(target)).calls;
    }

    @Override
    public byte[] credentials(Source target, long incarnation) {
        LocalPeer peer = requireNonNull(peers.find(target));
        peer.secret = insertedSecret(target.address());
        long invitation = Credentials.invitation(peer.secret, SocketAddresses.port(peer.calls));
        return new LocalCredentials(
                        invitation,
                        wildcard != null,
                        target.address(),
                        proof(peer.calls, target.address(), incarnation))
                .toBytes();
    }

    @Override
    public @Nullable Source admit(Address from, long incarnation, byte[] credentials) {
        LocalCredentials shown = LocalCredentials.read(credentials);
        if (shown == null
                || !SocketAddresses.isValid(from)
                || !listensAt(shown.to())
                || !MessageDigest.isEqual(shown.proof(), proof(from, shown.to(), ownIncarnation))) {
            return null;
        }
        checkPredecessors(from, incarnation);
        List<LocalPeer> known = peers.at(from);
        if (!isWelcome(from, incarnation, shown, !known.isEmpty())
                || known.stream().anyMatch(peer -> isOtherThan(peer.source, incarnation))) {
            return null;
        }
        LocalPeer same = peerAt(from, shown.to());
        if (same != null) {
            return same.source.isSecondary() ? same.source : host.source(from, incarnation);
        }
        if (!mayJoin(from)) {
            return null;
        }
        Source first = host.source(from, incarnation);
        Source source = has(first) ? host.secondarySource(first) : first;
        add(new LocalPeer(
                source,
                shown.everywhere()
                        ? requireNonNull(names).everywhere(from)
                        : requireNonNull(names).at(from),
                shown.to()));
        return source;
    }

    @Override
    public boolean awaitsInsertion(Address from, byte[] credentials) {
        LocalCredentials shown = LocalCredentials.read(credentials);
        return shown != null
                && shown.invitation() == 0
                && identities.invitationOf(host.address()) != 0
                && identities.inserted(from) == null
                && mayJoin(from);
    }

    @Override
    public void released(Source source, boolean handedOver) {
        LocalPeer peer = peers.find(source);
        if (peer == null) {
            return;
        }
        peers.remove(source, peer);
        if (handedOver && !source.hasFailed()) {
            Link link = links.link(source);
            link.calledAt = peer.calls;
            link.peerSecret = peer.secret;
        }
    }

    @Override
    public boolean knowsStale(Address address) {
        return peers.at(address).stream()
                .anyMatch(peer -> !Credentials.isIncarnationOf(Secrets.of(address), peer.source.incarnation()));
    }

    @Override
    public void inserted(PeerEntry peer) {}

    /**
     * Ends what is left of dead endpoints at a caller's address. The caller's own incarnation is not checked, because a
     * peer that has answered and gone has its last messages in this very call.
     */
    private void checkPredecessors(Address from, long incarnation) {
        for (Link link : links.at(from)) {
            if (link.state.isConnected()) {
                link.challenged();
            }
        }
        for (LocalPeer peer : peers.at(from)) {
            if (peer.source.incarnation() != incarnation) {
                path.check(peer.source);
            }
        }
    }

    private static boolean isOtherThan(Source source, long incarnation) {
        return source.incarnation() != 0 && source.incarnation() != incarnation;
    }

    /** Returns the local peer that has one address, and knows this endpoint by another. */
    private @Nullable LocalPeer peerAt(Address address, Address calls) {
        return peers.at(address).stream()
                .filter(peer -> peer.calls.equals(calls))
                .findFirst()
                .orElse(null);
    }

    /** Returns whether a caller is invited or expected, and is not another endpoint than the one that was inserted. */
    private boolean isWelcome(Address from, long incarnation, LocalCredentials shown, boolean called) {
        boolean invited = shown.invitation() == identities.invitationOf(from);
        boolean expected = shown.invitation() == 0 && (called || identities.inserted(from) != null);
        return (invited || expected) && Credentials.isIncarnationOf(insertedSecret(from), incarnation);
    }

    /** Returns what shows that a call to one incarnation comes with the shared key, or zeros if there is no key. */
    private byte[] proof(Address from, Address to, long incarnation) {
        byte[] call = ("local call " + from + " " + to + " " + incarnation).getBytes(StandardCharsets.US_ASCII);
        return host.info().authKey().map(key -> key.sign(call)).orElseGet(() -> new byte[LocalCredentials.PROOF_SIZE]);
    }

    private boolean mayJoin(Address address) {
        return path.isOpen()
                && peers.values().size() < MAX_COUNT
                && links.at(address).isEmpty();
    }

    private boolean listensAt(Address address) {
        return SocketAddresses.port(address) == SocketAddresses.port(host.address())
                && (wildcard != null ? wildcard.test(address) : address.equals(host.address()));
    }

    /** Returns the name of the live local endpoint at an address, if there is one. */
    private @Nullable Address locate(Address address) {
        // A peer of the other IP family would know this endpoint by an address that only a connection can tell.
        if (address.format() != host.address().format() || !SocketAddresses.isValid(address)) {
            return null;
        }
        try {
            Address exact = requireNonNull(names).at(address);
            if (path.reaches(exact)) {
                return exact;
            }
            Address everywhere = names.everywhere(address);
            return path.reaches(everywhere) && LocalNames.isOfThisHost(address) ? everywhere : null;
        } catch (FabricException e) {
            LOG.debug(
                    "{} cannot look for {} on its own host: {}",
                    host.address().withoutSecret(),
                    address,
                    e.getMessage());
            return null;
        }
    }

    private void add(LocalPeer peer) {
        peers.add(peer.source, peer);
        LOG.debug("{} reaches {} through shm", host.address().withoutSecret(), peer.source);
    }

    private String insertedSecret(Address address) {
        Address inserted = identities.inserted(address);
        return inserted == null ? "" : Secrets.of(inserted);
    }
}
