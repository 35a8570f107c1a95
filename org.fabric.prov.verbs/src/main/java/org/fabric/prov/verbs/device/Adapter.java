package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.fabric.api.Access;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.inet.Interface;
import org.fabric.util.inet.SocketAddresses;
import org.fabric.util.libc.Errno;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffer;
import org.fabric.util.memory.Registration;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvQpAttr;
import org.fabric.util.verbs.AddressHandle;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Native;
import org.fabric.util.verbs.VerbsDevice;
import org.jspecify.annotations.Nullable;

/**
 * A device, opened for one domain. It drives the completions and connection events of all that is opened on it, so its
 * transports have only their own timers to attend to. Closing it closes whatever is left.
 */
public final class Adapter implements AutoCloseable {

    final DeviceSettings settings;
    final VerbsDevice device;

    final Completions completions;
    final Alarms alarms;
    final Chores chores;

    final PairFactory pairs;

    private final Port port;
    private final Engine engine;

    /** Holds the regions that grant peers something, and the endpoints that serve them. */
    private final DeviceMemory exposed;

    /** Holds the other endpoints, so that no key of a region works through their queue pairs. */
    private final DeviceMemory sheltered;

    /** Closes the parts, the newest first. */
    private final Deque<Runnable> closers = new ArrayDeque<>();

    /** Opened on first use, as datagrams need no connection manager. */
    private @Nullable CmChannel channel;

    private final List<BooleanSupplier> reclaimers = new ArrayList<>();

    public Adapter(Port port, DeviceSettings settings, Engine engine, BufferGate gate) {
        this.port = port;
        this.settings = settings;
        this.engine = engine;
        chores = new Chores(engine);

        try {
            device = VerbsDevice.open(port.device());
            closers.push(device::close);
            pairs = new PairFactory(device, settings);
            exposed = openMemory();
            sheltered = openMemory();
            completions = new Completions(device);
            closers.push(completions::close);
            alarms = new Alarms(device, port.number(), completions, this::stopWatching);
            closers.push(this::stopWatching);
            engine.watch(completions.descriptor(), completions::woken);
            engine.watch(alarms.descriptor(), alarms::dispatch);
        } catch (RuntimeException e) {
            closers.forEach(Runnable::run);
            throw e;
        }
        gate.add(exposed::bufferClosed);
        gate.add(sheltered::bufferClosed);
        engine.add(completions);
        engine.add(chores);
    }

    /** Returns the port of the domain's entry. */
    public Port port() {
        return port;
    }

    public long pinnedBytes() {
        return exposed.domain.pinnedBytes() + sheltered.domain.pinnedBytes();
    }

    /** Returns where an endpoint registers its local memory. */
    public DeviceMemory memory(RemoteAccess access) {
        return access.reachesRegions() ? exposed : sheltered;
    }

    /** Asks the device for the present state of the port, or throws if that fails. */
    public Port queryPort() {
        return Ports.query(device, port.number()).with(port.interfaces());
    }

    /** Tells a watcher of the device's events until it is removed. */
    public void addWatcher(DeviceWatcher watcher) {
        alarms.watchers.add(watcher);
    }

    public void removeWatcher(DeviceWatcher watcher) {
        alarms.watchers.remove(watcher);
    }

    /** Runs an action at the next progress, outside of any listener's call. */
    public void later(Runnable action) {
        chores.later(action);
    }

    /**
     * Listens at an address of this device, and at a free port if that names none.
     *
     * @param requests takes each request whose private data is well formed, under the domain's lock
     */
    public Doorway listen(Address address, Consumer<? super Request> requests) {
        CmId id = bind(address);
        Address first = id.local();
        Doorway doorway = new Doorway(first, requests);
        try {
            doorway.listenOn(id);
            // rdma_cm's own wildcard would bring the requests of other devices, which this domain cannot serve.
            for (Interface on : port.interfaces()) {
                if (SocketAddresses.isWildcard(address) && !on.owns(first)) {
                    doorway.listenOn(CmId.bind(channel(), on, SocketAddresses.port(first)));
                }
            }
            return doorway;
        } catch (FabricException e) {
            doorway.close();
            throw e;
        }
    }

    /** Prepares a connection from an address of this device. Post its receives, and then {@link Connection#connect}. */
    public Connection dial(
            Address from, Address to, QueuePair.Shape shape, RemoteAccess access, Connection.Listener listener) {
        SocketAddresses.checked(to);
        CmId id = bind(from);
        try {
            return new Connection(this, id, to, shape, access, listener);
        } catch (FabricException e) {
            id.close();
            throw e;
        }
    }

    /**
     * Prepares the connection for a request. Post its receives, and then {@link Connection#accept}. If this throws,
     * reject.
     */
    public Connection answer(
            Request request, QueuePair.Shape shape, RemoteAccess access, Connection.Listener listener) {
        return request.handOver(channel(), id -> new Connection(this, id, request.from(), shape, access, listener));
    }

    /** Starts to probe a host from an address of this device. The caller closes the probe. */
    public HostProbe probeHost(Address from, Address host) {
        return new HostProbe(bind(SocketAddresses.withPort(from, 0)), host, connectMillis());
    }

    /** Opens a UD pair that is ready for use, and takes the datagrams that present this key. */
    public QueuePair openDatagram(QueuePair.Shape shape, int key, QueuePair.Listener listener) {
        QueuePair pair = new QueuePair(this, sheltered, Abi.IBV_QPT_UD, shape, listener);
        ByteBuffer struct =
                Native.struct().put(IbvQpAttr.PORT_NUM, (byte) port.number()).putInt(IbvQpAttr.QKEY, key);
        try {
            pair.modify(
                    struct.putInt(IbvQpAttr.QP_STATE, Abi.IBV_QPS_INIT),
                    Abi.IBV_QP_STATE | Abi.IBV_QP_PKEY_INDEX | Abi.IBV_QP_PORT | Abi.IBV_QP_QKEY);
            pair.modify(struct.putInt(IbvQpAttr.QP_STATE, Abi.IBV_QPS_RTR), Abi.IBV_QP_STATE);
            pair.modify(struct.putInt(IbvQpAttr.QP_STATE, Abi.IBV_QPS_RTS), Abi.IBV_QP_STATE | Abi.IBV_QP_SQ_PSN);
            return pair;
        } catch (FabricException e) {
            pair.close();
            throw e;
        }
    }

    /** Returns the key of the partition that datagram pairs are in, in network order. */
    public int partitionKey() {
        ByteBuffer key = Native.struct();
        if (Ibv.calls().ibv_query_pkey(device.context(), port.number(), 0, key) != 0) {
            throw Errno.exception(Native.errno(), "read the partition key of " + device);
        }
        return key.getChar(0);
    }

    /** Opens the way for datagrams from one of the port's GIDs to a remote port. The caller closes it. */
    public AddressHandle openHandle(int gidIndex, Gid remote, int localId, int serviceLevel) {
        return new AddressHandle(sheltered.domain, port.number(), gidIndex, remote, localId, serviceLevel);
    }

    /** Names what closes idle slabs when locked memory runs out, and says whether there were any. */
    public void onShortage(BooleanSupplier action) {
        reclaimers.add(action);
    }

    /** Registers a region with its remote rights, or returns null if it has none or is empty. */
    public @Nullable Registration register(HostBuffer buffer, long offset, long length, Set<Access> rights) {
        Set<DeviceAccess> access = EnumSet.noneOf(DeviceAccess.class);
        if (rights.contains(Access.REMOTE_READ)) {
            access.add(DeviceAccess.REMOTE_READ);
        }
        if (rights.contains(Access.REMOTE_WRITE)) {
            access.add(DeviceAccess.REMOTE_WRITE);
        }
        // Every atomic of the device both reads and writes.
        if (access.size() == 2 && port.limits().pairs().atomics()) {
            access.add(DeviceAccess.REMOTE_ATOMIC);
        }
        return length == 0 || access.isEmpty()
                ? null
                : exposed.registrations().region(buffer.address() + offset, length, access);
    }

    @Override
    public void close() {
        engine.remove(completions);
        engine.remove(chores);
        while (!closers.isEmpty()) {
            closers.pop().run();
        }
    }

    int connectMillis() {
        return (int) TimeUnit.NANOSECONDS.toMillis(engine.settings().connectNanos());
    }

    private DeviceMemory openMemory() {
        DeviceMemory memory = new DeviceMemory(device, engine, settings.cache(), this::reclaim);
        closers.push(memory::close);
        onShortage(memory.registrations()::dropIdle);
        return memory;
    }

    private boolean reclaim() {
        boolean freed = false;
        for (BooleanSupplier reclaimer : reclaimers) {
            freed |= reclaimer.getAsBoolean();
        }
        return freed;
    }

    private CmId bind(Address address) {
        int number = SocketAddresses.port(SocketAddresses.checked(address));
        Interface on = port.interfaces().stream()
                .filter(candidate -> candidate.owns(address))
                .findFirst()
                .orElseThrow(() -> new FabricException(
                        ErrorCode.ADDRESS_NOT_AVAILABLE,
                        "%s is not an address of port %d of %s, which has %s"
                                .formatted(
                                        address.withoutSecret(),
                                        port.number(),
                                        device,
                                        port.interfaces().stream()
                                                .map(Interface::address)
                                                .toList())));
        return CmId.bind(channel(), on, number);
    }

    private CmChannel channel() {
        if (channel == null) {
            CmChannel opened = new CmChannel();
            closers.push(() -> {
                engine.unwatch(opened.descriptor());
                opened.close();
            });
            engine.watch(opened.descriptor(), () -> {
                opened.dispatch();
                chores.progress();
            });
            channel = opened;
        }
        return channel;
    }

    /** The descriptors of a device that has gone stay ready for ever. */
    private void stopWatching() {
        engine.unwatch(completions.descriptor());
        engine.unwatch(alarms.descriptor());
    }
}
