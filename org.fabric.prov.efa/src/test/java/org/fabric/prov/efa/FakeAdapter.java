package org.fabric.prov.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.fabric.prov.efa.device.Adapter;
import org.fabric.prov.efa.device.AdapterInfo;
import org.fabric.prov.efa.device.Destination;
import org.fabric.prov.efa.device.EfaQueuePair;
import org.fabric.prov.efa.wire.RawAddress;
import org.fabric.util.libc.Pages;
import org.fabric.util.progress.Engine;
import org.fabric.util.verbs.CacheLimits;
import org.fabric.util.verbs.DeviceAccess;
import org.fabric.util.verbs.Gid;
import org.fabric.util.verbs.Registrar;
import org.fabric.util.verbs.RegistrationCache;
import org.fabric.util.verbs.Slab;

/** A device on a {@link PacketWire}. It keeps account of registrations and address handles, and checks keys. */
final class FakeAdapter implements Adapter, Registrar {
    final List<FakeQueuePair> queuePairs = new ArrayList<>();

    private final PacketWire wire;
    private final AdapterInfo info;
    private final RegistrationCache registrations;
    private final Set<Slab> pools = new HashSet<>();
    private final Map<Integer, Registered> byKey = new HashMap<>();
    private int lastKey;
    private int openDestinations;

    FakeAdapter(PacketWire wire, AdapterInfo info, Engine engine) {
        this.wire = wire;
        this.info = info;
        registrations = new RegistrationCache(engine, this, new CacheLimits(16, 64 << 20));
    }

    /** Describes a device with the usual limits, but for a largest RDMA that tests can easily exceed. */
    static AdapterInfo describe(Gid gid, boolean rdma) {
        return new AdapterInfo(
                "fake_0",
                gid,
                0xefa2,
                8928,
                32,
                4096,
                4096,
                16_384,
                256,
                rdma ? 300_000 : 0,
                rdma,
                rdma,
                true,
                false,
                true);
    }

    int openDestinations() {
        return openDestinations;
    }

    /** Returns registered memory, or null if the key does not cover it or lacks the right, which may be null. */
    ByteBuffer memory(int key, long address, int length, DeviceAccess right) {
        Registered entry = byKey.get(key);
        boolean granted = entry != null
                && address >= entry.address
                && address + length <= entry.address + entry.length
                && (right == null || entry.access.contains(right));
        return granted ? Pages.view(address, length) : null;
    }

    @Override
    public Keys register(long address, long length, Set<DeviceAccess> access) {
        Registered entry = new Registered(++lastKey, address, length, access);
        byKey.put(entry.key, entry);
        return entry;
    }

    @Override
    public AdapterInfo info() {
        return info;
    }

    @Override
    public boolean isLocal(Gid gid) {
        return gid.equals(info.gid());
    }

    @Override
    public long hostId() {
        return 0;
    }

    @Override
    public boolean isPortDown() {
        return false;
    }

    @Override
    public long pinnedBytes() {
        return byKey.values().stream().mapToLong(entry -> entry.length).sum();
    }

    @Override
    public RegistrationCache registrations() {
        return registrations;
    }

    @Override
    public Destination destination(RawAddress address) {
        openDestinations++;
        return new Destination() {
            private boolean closed;

            @Override
            public RawAddress address() {
                assertThat(closed).as("the destination is closed").isFalse();
                return address;
            }

            @Override
            public long handle() {
                return 0;
            }

            @Override
            public void close(boolean vanished) {
                openDestinations -= closed ? 0 : 1;
                closed = true;
            }
        };
    }

    @Override
    public Slab openPool(int packets, int packetBytes) {
        return new Slab(registrations, pools, packets, packetBytes, Set.of(DeviceAccess.LOCAL_WRITE));
    }

    /** It hands out the lowest number that is free, as a device does. */
    @Override
    public FakeQueuePair openReliable(int sendDepth, int receiveDepth) {
        queuePairs.removeIf(FakeQueuePair::isClosed);
        int number = IntStream.iterate(0, next -> next + 1)
                .filter(free ->
                        queuePairs.stream().noneMatch(open -> open.address().queuePair() == free))
                .findFirst()
                .orElseThrow();
        RawAddress address = new RawAddress(info.gid(), number, 1 + wire.random.nextInt(Integer.MAX_VALUE));
        FakeQueuePair queuePair = new FakeQueuePair(wire, this, address, sendDepth, receiveDepth);
        queuePairs.add(queuePair);
        wire.attach(queuePair);
        return queuePair;
    }

    @Override
    public EfaQueuePair openDatagram(int sendDepth, int receiveDepth) {
        throw new UnsupportedOperationException("datagrams have no protocol to test");
    }

    @Override
    public void close() {
        registrations.close();
    }

    private final class Registered implements Keys {
        final int key;
        final long address;
        final long length;
        final Set<DeviceAccess> access;

        Registered(int key, long address, long length, Set<DeviceAccess> access) {
            this.key = key;
            this.address = address;
            this.length = length;
            this.access = access;
        }

        @Override
        public int localKey() {
            return key;
        }

        @Override
        public int remoteKey() {
            return key;
        }

        @Override
        public void close() {
            byKey.remove(key);
        }
    }
}
