package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.api.ClosedException;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.Cma.RdmaCmId;
import org.fabric.prov.verbs.device.Cma.RdmaConnParam;
import org.fabric.util.inet.Interface;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Abi.IbvContext;
import org.fabric.util.verbs.Abi.IbvDevice;
import org.fabric.util.verbs.Native;
import org.fabric.util.verbs.Verbs;

/**
 * An {@code rdma_cm_id}: the connection manager's counterpart of a socket. It never holds the queue pair, which would
 * then have to be of the device context that librdmacm shares with the whole process, together with that context's
 * events.
 */
final class CmId implements AutoCloseable {
    /** The most. With fewer, Soft-RoCE counts the waits for a receive against them, and gives a live peer up. */
    private static final byte RETRIES = 7;

    private static final int NAME_BYTES = 64;

    /** To a peer that has no receive posted, this count means for ever. */
    private static final byte ENDLESS = 7;

    Consumer<CmEvent> handler = event -> {};

    private final Cma.Calls calls = Cma.calls();
    private final Interface on;
    private CmChannel channel;
    private long pointer;

    private CmId(CmChannel channel, Interface on, long pointer) {
        this.on = on;
        this.channel = channel;
        this.pointer = pointer;
        channel.ids.put(pointer, this);
    }

    /** Creates an id at a local address, and so on the device and port that have it. */
    static CmId bind(CmChannel channel, Interface on, int port) {
        Address address = SocketAddresses.withPort(on.address(), port);
        long[] created = {0};
        check(Cma.calls().rdma_create_id(channel.pointer, created, 0, Cma.RDMA_PS_TCP), "create an rdma_cm id");
        CmId id = new CmId(channel, on, created[0]);
        try {
            check(id.calls.rdma_bind_addr(id.pointer, on.toNative(address)), "bind to " + address);
            return id;
        } catch (FabricException e) {
            id.close();
            throw e;
        }
    }

    /** Takes over the id of a request to this listening one. */
    CmId caller(CmEvent request) {
        return new CmId(channel, on, request.id);
    }

    /** Returns the name of its device, or empty text if its address is of none in particular. */
    String device() {
        long context = Native.pointer(open(), RdmaCmId.VERBS);
        if (context == 0) {
            return "";
        }
        byte[] name = new byte[NAME_BYTES];
        Pages.view(Native.pointer(context, IbvContext.DEVICE) + IbvDevice.NAME, NAME_BYTES)
                .get(0, name);
        return new String(name, StandardCharsets.US_ASCII).split("\0", 2)[0];
    }

    int port() {
        return Byte.toUnsignedInt(Pages.view(open() + RdmaCmId.PORT_NUM, 1).get(0));
    }

    Address local() {
        return address(RdmaCmId.ROUTE_ADDR_SRC_ADDR);
    }

    Address remote() {
        return address(RdmaCmId.ROUTE_ADDR_DST_ADDR);
    }

    void listen(int backlog) {
        check(calls.rdma_listen(open(), backlog), "listen at " + local());
    }

    void resolveAddress(Address remote, int timeoutMillis) {
        check(calls.rdma_resolve_addr(open(), 0, on.toNative(remote), timeoutMillis), "resolve " + remote);
    }

    void resolveRoute(int timeoutMillis) {
        check(calls.rdma_resolve_route(open(), timeoutMillis), "find a route to " + remote());
    }

    /** Fills in what the path and the peer call for in the state that {@code attributes} name, and returns the mask. */
    int attributes(ByteBuffer attributes) {
        int[] mask = {0};
        check(calls.rdma_init_qp_attr(open(), attributes, mask), "get the attributes of the queue pair");
        return mask[0];
    }

    void connect(int queuePair, int readsStarted, int readsServed, byte[] frame) {
        ByteBuffer parameters = parameters(queuePair, readsStarted, readsServed, frame);
        check(Native.with(parameters, () -> calls.rdma_connect(open(), parameters)), "connect");
    }

    void accept(int queuePair, int readsStarted, int readsServed, byte[] frame) {
        ByteBuffer parameters = parameters(queuePair, readsStarted, readsServed, frame);
        check(Native.with(parameters, () -> calls.rdma_accept(open(), parameters)), "accept");
    }

    /** Confirms a peer's acceptance. */
    void establish() {
        check(calls.rdma_establish(open()), "confirm the connection");
    }

    /** Turns a request down and closes. That can only fail where the peer has given up already. */
    void reject(byte[] frame) {
        if (pointer != 0) {
            calls.rdma_reject(pointer, frame, (byte) frame.length);
            close();
        }
    }

    /** Has its events, also those that wait, come by another channel. */
    void moveTo(CmChannel other) {
        if (!other.equals(channel)) {
            check(calls.rdma_migrate_id(open(), other.pointer), "move a connection request");
            channel.ids.remove(pointer);
            channel = other;
            other.ids.put(pointer, this);
        }
    }

    /** Destroys the id. The kernel tells the peer, by a rejection or a disconnection. */
    @Override
    public void close() {
        if (pointer != 0) {
            channel.ids.remove(pointer);
            Verbs.freed(calls.rdma_destroy_id(pointer) == 0 ? 0 : Native.errno(), "an rdma_cm id");
            pointer = 0;
        }
    }

    private long open() {
        if (pointer == 0) {
            throw new ClosedException("the connection is closed");
        }
        return pointer;
    }

    private Address address(int offset) {
        byte[] sockaddr = new byte[SocketAddresses.MAX_LENGTH];
        Pages.view(open() + offset, sockaddr.length).get(0, sockaddr);
        return SocketAddresses.fromNative(sockaddr);
    }

    /** The data follows the structure in the same memory, so that it lives as long. */
    private static ByteBuffer parameters(int queuePair, int readsStarted, int readsServed, byte[] frame) {
        ByteBuffer struct = Native.struct().put(RdmaConnParam.SIZE, frame);
        return struct.putLong(RdmaConnParam.PRIVATE_DATA, Pages.addressOf(struct) + RdmaConnParam.SIZE)
                .put(RdmaConnParam.PRIVATE_DATA_LEN, (byte) frame.length)
                .put(RdmaConnParam.RESPONDER_RESOURCES, (byte) readsServed)
                .put(RdmaConnParam.INITIATOR_DEPTH, (byte) readsStarted)
                .put(RdmaConnParam.FLOW_CONTROL, (byte) 1)
                .put(RdmaConnParam.RETRY_COUNT, RETRIES)
                .put(RdmaConnParam.RNR_RETRY_COUNT, ENDLESS)
                .putInt(RdmaConnParam.QP_NUM, queuePair);
    }

    private static void check(long result, String action) {
        if (result != 0) {
            throw Errno.exception(Native.errno(), action);
        }
    }
}
