package org.fabric.prov.tcp;

import static java.util.Objects.requireNonNull;

import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.api.AddressFormat;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.util.domain.Device;
import org.fabric.util.endpoint.Acceptor;
import org.fabric.util.endpoint.Applicant;
import org.fabric.util.endpoint.ConnectionHost;
import org.fabric.util.endpoint.Transport;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.inet.Interface;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.libc.TcpSockets;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.progress.Engine;
import org.jspecify.annotations.Nullable;

/** tcp's part of a domain: one address of one interface. */
final class TcpDevice implements Device {
    private final Interface on;
    private final Info offer;
    private final TcpSettings settings;
    private @Nullable Poller poller;

    TcpDevice(Interface on, EndpointType type, TcpSettings settings) {
        this.on = on;
        this.settings = settings;
        offer = TcpOffers.entry(on, type);
    }

    @Override
    public void open(Engine engine, BufferGate gate) {
        poller = new Poller(engine, settings);
        engine.add(poller);
    }

    @Override
    public Info offer() {
        return offer;
    }

    @Override
    public int maxAtomicBytes() {
        return Header.MAX_ATOMIC;
    }

    @Override
    public Transport openTransport(TransportHost host) {
        return new RdmTransport(hub(host), on, listenAt(host.info()));
    }

    @Override
    public Acceptor listen(Info info, Consumer<Applicant> applicants) {
        Engine engine = requireNonNull(poller).engine;
        Listener listener = new Listener(
                engine,
                listenAt(info),
                on.address(),
                EndpointType.MSG,
                applicants::accept,
                trouble -> Hub.LOG.warn("{}", trouble.message()),
                () -> false);
        engine.add(listener);
        return listener;
    }

    @Override
    public Transport connect(ConnectionHost host, byte[] data) {
        return new MsgTransport(hub(host.host()), host, on, source(host.host().info()), data);
    }

    @Override
    public Transport accept(ConnectionHost host, Applicant applicant, byte[] data) {
        return new MsgTransport(hub(host.host()), host, (Caller) applicant, data);
    }

    @Override
    public void close() {
        if (poller != null) {
            poller.close();
            poller = null;
        }
    }

    private Hub hub(TransportHost host) {
        return new Hub(host, requireNonNull(poller));
    }

    /** Returns the address to call from. For a wildcard it is the interface's, by which peers know the endpoint. */
    private Address source(Info info) {
        Address source = SocketAddresses.checked(info.source().orElse(on.address()));
        if (!on.owns(source)) {
            throw new FabricException(
                    ErrorCode.ADDRESS_NOT_AVAILABLE,
                    source.withoutSecret() + " is not an address of the domain " + on.name() + ", which has "
                            + on.address());
        }
        return SocketAddresses.withPort(on.address(), SocketAddresses.port(source));
    }

    private int listenAt(Info info) {
        Address source = listensEverywhere(info) ? everywhere(source(info)) : source(info);
        if (SocketAddresses.port(source) == 0 && settings.highPort() != 0) {
            return listenInRange(source);
        }
        return checked(TcpSockets.listen(on.toNative(source)), source.toString());
    }

    /** A wildcard does not override the setting that keeps tcp to one interface. */
    private boolean listensEverywhere(Info info) {
        return settings.interfaceName().isEmpty()
                && info.source().filter(SocketAddresses::isWildcard).isPresent();
    }

    /** As in the JDK, either wildcard stands for both families. */
    private static Address everywhere(Address source) {
        return SocketAddresses.wildcard(
                TcpSockets.hasIpv6() ? AddressFormat.SOCKADDR_IN6 : source.format(), SocketAddresses.port(source));
    }

    private int listenInRange(Address source) {
        int count = settings.highPort() - settings.lowPort() + 1;
        int first = Math.floorMod(Libc.random(), count);
        int socket = -Errno.EADDRINUSE;
        for (int i = 0; i < count && socket == -Errno.EADDRINUSE; i++) {
            int port = settings.lowPort() + (first + i) % count;
            socket = TcpSockets.listen(on.toNative(SocketAddresses.withPort(source, port)));
        }
        return checked(
                socket,
                "a port of " + on.name() + " from " + settings.lowPort() + " to " + settings.highPort() + " ("
                        + TcpSettings.LOW_PORT + ", " + TcpSettings.HIGH_PORT + ")");
    }

    private static int checked(int socket, String where) {
        if (socket < 0) {
            throw Errno.exception(-socket, "listen at " + where);
        }
        return socket;
    }
}
