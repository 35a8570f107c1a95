package org.fabric.prov.verbs.rdmacore;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.fabric.api.Address;
import org.fabric.api.ClosedException;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.CmEvent;
import org.fabric.prov.verbs.device.CmId;
import org.fabric.prov.verbs.rdmacore.Cma.RdmaCmId;
import org.fabric.prov.verbs.rdmacore.Cma.RdmaConnParam;
import org.fabric.util.inet.Interface;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Pages;
import org.fabric.util.verbs.Abi.IbvContext;
import org.fabric.util.verbs.Abi.IbvDevice;
import org.fabric.util.verbs.RdmaCore;
import org.fabric.util.verbs.Verbs;
import org.jspecify.annotations.Nullable;

/**
 * An {@code rdma_cm_id}. It never holds the queue pair. If it did, the pair would have to be of the device context that
 * librdmacm shares with the whole process, and a domain would not get its own asynchronous events.
 */
final class NativeCmId implements CmId {
    /** This is the most. With fewer, Soft-RoCE counts the waits for a receive against them, and gives a live peer up. */
    private static final byte RETRIES = 7;
    /** As the count of retries to a peer that has no receive posted, this means for ever. */
    private static final byte ENDLESS = 7;

    private static final int NAME_BYTES = 64;

    private final Cma.Calls calls = Cma.calls();
    private final Interface on;
    private NativeCmChannel channel;
    /** The channel that holds the id while it belongs to no domain. */
    private @Nullable NativeCmChannel ownChannel;

    private long pointer;
    private Consumer<CmEvent> handler = event -> {};
    private @Nullable BiConsumer<CmId, byte[]> requests;

    private NativeCmId(NativeCmChannel channel, Interface on, long pointer) {
        this.on = on;
        this.channel = channel;
        this.pointer = pointer;
        channel.ids.put(pointer, this);
    }

    static NativeCmId bind(NativeCmChannel channel, Interface on, int port) {
        Address address = SocketAddresses.withPort(on.address(), port);
        long[] created = {0};
        check(Cma.calls().rdma_create_id(channel.pointer, created, 0, Cma.RDMA_PS_TCP), "create an rdma_cm id");
        NativeCmId id = new NativeCmId(channel, on, created[0]);
        try {
            check(id.calls.rdma_bind_addr(id.pointer, on.toNative(address)), "bind to " + address);
            return id;
        } catch (FabricException e) {
            id.close();
            throw e;
        }
    }

    /** Takes over the id of a request to this listening one, and passes it on. */
    void requested(long caller, byte[] privateData) {
        requireNonNull(requests).accept(new NativeCmId(channel, on, caller), privateData);
    }

    void handle(CmEvent event) {
        handler.accept(event);
    }

    @Override
    public void onEvent(Consumer<CmEvent> newHandler) {
        handler = newHandler;
    }

    /** Returns the name of its device, or empty text if its address is of none in particular. */
    String device() {
        long context = RdmaCore.pointer(open(), RdmaCmId.VERBS);
        if (context == 0) {
            return "";
        }
        byte[] name = new byte[NAME_BYTES];
        Pages.view(RdmaCore.pointer(context, IbvContext.DEVICE) + IbvDevice.NAME, NAME_BYTES)
                .get(0, name);
        return new String(name, StandardCharsets.US_ASCII).split("\0", 2)[0];
    }

    int port() {
        return Byte.toUnsignedInt(Pages.view(open() + RdmaCmId.PORT_NUM, 1).get(0));
    }

    @Override
    public Address local() {
        return address(RdmaCmId.ROUTE_ADDR_SRC_ADDR);
    }

    @Override
    public Address remote() {
        return address(RdmaCmId.ROUTE_ADDR_DST_ADDR);
    }

    @Override
    public void listen(int backlog, BiConsumer<CmId, byte[]> taker) {
        requests = taker;
        check(calls.rdma_listen(open(), backlog), "listen at " + local());
    }

    @Override
    public void resolveAddress(Address remote, int timeoutMillis) {
        check(calls.rdma_resolve_addr(open(), 0, on.toNative(remote), timeoutMillis), "resolve " + remote);
    }

    @Override
    public void resolveRoute(int timeoutMillis) {
        check(calls.rdma_resolve_route(open(), timeoutMillis), "find a route to " + remote());
    }

    @Override
    public int attributes(ByteBuffer attributes) {
        int[] mask = {0};
        check(calls.rdma_init_qp_attr(open(), attributes, mask), "get the attributes of the queue pair");
        return mask[0];
    }

    @Override
    public void connect(int queuePair, int readsStarted, int readsServed, byte[] privateData) {
        ByteBuffer parameters = parameters(queuePair, readsStarted, readsServed, privateData);
        check(RdmaCore.with(parameters, () -> calls.rdma_connect(open(), parameters)), "connect");
    }

    @Override
    public void accept(int queuePair, int readsStarted, int readsServed, byte[] privateData) {
        ByteBuffer parameters = parameters(queuePair, readsStarted, readsServed, privateData);
        check(RdmaCore.with(parameters, () -> calls.rdma_accept(open(), parameters)), "accept");
    }

    @Override
    public void establish() {
        check(calls.rdma_establish(open()), "confirm the connection");
    }

    @Override
    public void reject(byte[] privateData) {
        if (pointer != 0) {
            calls.rdma_reject(pointer, privateData, (byte) privateData.length);
            close();
        }
    }

    @Override
    public void detach() {
        NativeCmChannel own = new NativeCmChannel();
        try {
            moveTo(own);
        } catch (FabricException e) {
            own.close();
            throw e;
        }
        ownChannel = own;
    }

    void moveTo(NativeCmChannel other) {
        if (!other.equals(channel)) {
            check(calls.rdma_migrate_id(open(), other.pointer), "move a connection request");
            channel.ids.remove(pointer);
            channel = other;
            other.ids.put(pointer, this);
            closeOwnChannel();
        }
    }

    @Override
    public void close() {
        if (pointer != 0) {
            channel.ids.remove(pointer);
            Verbs.freed(calls.rdma_destroy_id(pointer) == 0 ? 0 : RdmaCore.errno(), "an rdma_cm id");
            pointer = 0;
            closeOwnChannel();
        }
    }

    private void closeOwnChannel() {
        if (ownChannel != null) {
            ownChannel.close();
            ownChannel = null;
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
    private static ByteBuffer parameters(int queuePair, int readsStarted, int readsServed, byte[] privateData) {
        ByteBuffer struct = RdmaCore.struct().put(RdmaConnParam.SIZE, privateData);
        return struct.putLong(RdmaConnParam.PRIVATE_DATA, Pages.addressOf(struct) + RdmaConnParam.SIZE)
                .put(RdmaConnParam.PRIVATE_DATA_LEN, (byte) privateData.length)
                .put(RdmaConnParam.RESPONDER_RESOURCES, (byte) readsServed)
                .put(RdmaConnParam.INITIATOR_DEPTH, (byte) readsStarted)
                .put(RdmaConnParam.FLOW_CONTROL, (byte) 1)
                .put(RdmaConnParam.RETRY_COUNT, RETRIES)
                .put(RdmaConnParam.RNR_RETRY_COUNT, ENDLESS)
                .putInt(RdmaConnParam.QP_NUM, queuePair);
    }

    private static void check(long result, String action) {
        if (result != 0) {
            throw Errno.exception(RdmaCore.errno(), action);
        }
    }
}
