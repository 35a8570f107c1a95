package org.fabric.util.domain;

import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.fabric.api.Access;
import org.fabric.api.Address;
import org.fabric.api.AddressVector;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffers;
import org.fabric.api.Capability;
import org.fabric.api.CompareOp;
import org.fabric.api.CompletionQueue;
import org.fabric.api.ConnectionRequest;
import org.fabric.api.Counter;
import org.fabric.api.Datatype;
import org.fabric.api.DgramEndpoint;
import org.fabric.api.Domain;
import org.fabric.api.Endpoint;
import org.fabric.api.EndpointOptions;
import org.fabric.api.EndpointSnapshot;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.EventQueue;
import org.fabric.api.FabricException;
import org.fabric.api.Info;
import org.fabric.api.MemoryRegion;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.PassiveEndpoint;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.Span;
import org.fabric.api.WaitSet;
import org.fabric.api.Waitable;
import org.fabric.util.address.ToolkitAddressVector;
import org.fabric.util.endpoint.Applicant;
import org.fabric.util.endpoint.front.ToolkitDgramEndpoint;
import org.fabric.util.endpoint.front.ToolkitMsgEndpoint;
import org.fabric.util.endpoint.front.ToolkitPassiveEndpoint;
import org.fabric.util.endpoint.front.ToolkitRdmEndpoint;
import org.fabric.util.endpoint.operation.Bindings;
import org.fabric.util.endpoint.operation.OperationIndex;
import org.fabric.util.hmem.DeviceDomain;
import org.fabric.util.hmem.DeviceMemory;
import org.fabric.util.inet.Destinations;
import org.fabric.util.lifecycle.Resource;
import org.fabric.util.memory.Atomic;
import org.fabric.util.memory.BufferGate;
import org.fabric.util.memory.HostBuffers;
import org.fabric.util.memory.Regions;
import org.fabric.util.progress.Engine;
import org.fabric.util.queue.ToolkitCompletionQueue;
import org.fabric.util.queue.ToolkitCounter;
import org.fabric.util.queue.ToolkitEventQueue;
import org.fabric.util.queue.ToolkitWaitSet;
import org.fabric.util.queue.UnreadEvents;
import org.jspecify.annotations.Nullable;

/** A domain: the engine, and the root of everything that is opened on it. */
final class ToolkitDomain extends Resource implements Domain {
    private final Info info;
    private final Info offer;
    private final @Nullable DeviceMemory deviceMemory;
    private final Device device;
    private final Consumer<ToolkitDomain> onRelease;
    private final BufferGate gate;
    private final OperationIndex index = new OperationIndex();
    private final UnreadEvents unreadEvents = new UnreadEvents();
    private final Regions regions;
    private final Destinations destinations;

    ToolkitDomain(
            Engine engine,
            Info info,
            Info offer,
            Device device,
            @Nullable DeviceMemory deviceMemory,
            Consumer<ToolkitDomain> onRelease) {
        super(engine, "domain");
        this.info = info;
        this.offer = offer;
        this.deviceMemory = deviceMemory;
        this.device = device;
        this.onRelease = onRelease;
        destinations = new Destinations(info, device.reachesLoopback());
        gate = new BufferGate(engine, deviceMemory == null ? null : new DeviceDomain(deviceMemory, engine));
        regions = new Regions(engine, gate, device, index);
        gate.add(index);
    }

    void openDevice() {
        engine.lock();
        try {
            device.open(engine, gate);
        } finally {
            engine.unlock();
        }
    }

    /**
     * Describes the open endpoints. The lock is taken anew for each, so that a thousand of them hold nobody up for
     * long.
     */
    List<EndpointSnapshot> endpoints() {
        return visit(() -> List.copyOf(dependents())).stream()
                .flatMap(resource -> visit(() ->
                        resource instanceof Endpoint endpoint && dependents().contains(resource)
                                ? Stream.of(describe(endpoint))
                                : Stream.<EndpointSnapshot>empty()))
                .toList();
    }

    @Override
    public Info info() {
        return info;
    }

    @Override
    public Buffers buffers() {
        return new HostBuffers(engine.settings().bufferLimit(), deviceMemory);
    }

    @Override
    public CompletionQueue openCompletionQueue(int capacity) {
        return open(() -> new ToolkitCompletionQueue(engine, capacity, unreadEvents));
    }

    @Override
    public AddressVector openAddressVector() {
        return open(() -> new ToolkitAddressVector(engine, info, destinations));
    }

    @Override
    public Counter openCounter() {
        return open(() -> new ToolkitCounter(engine));
    }

    @Override
    public WaitSet openWaitSet(Waitable... members) {
        engine.lock();
        try {
            checkOpen();
            return new ToolkitWaitSet(engine, members);
        } finally {
            engine.unlock();
        }
    }

    @Override
    public RdmEndpoint openRdmEndpoint(
            Info wanted, AddressVector peers, CompletionQueue queue, EndpointOptions options) {
        Entries.checkType(wanted, EndpointType.RDM);
        return open(() -> ToolkitRdmEndpoint.open(engine, bind(wanted, peers, queue, options), device::openTransport));
    }

    @Override
    public DgramEndpoint openDgramEndpoint(
            Info wanted, AddressVector peers, CompletionQueue queue, EndpointOptions options) {
        Entries.checkType(wanted, EndpointType.DGRAM);
        return open(
                () -> ToolkitDgramEndpoint.open(engine, bind(wanted, peers, queue, options), device::openTransport));
    }

    @Override
    public EventQueue openEventQueue() {
        return open(() -> new ToolkitEventQueue(engine, unreadEvents));
    }

    @Override
    public PassiveEndpoint listen(Info wanted, EventQueue events) {
        return open(() -> {
            Entries.checkType(wanted, EndpointType.MSG);
            Entries.checkWithin(wanted, offer);
            return new ToolkitPassiveEndpoint(
                    engine,
                    wanted,
                    sibling(events, ToolkitEventQueue.class),
                    applicants -> device.listen(wanted, applicants));
        });
    }

    @Override
    public MsgEndpoint connect(
            Info wanted,
            Address server,
            byte[] data,
            EventQueue events,
            CompletionQueue queue,
            EndpointOptions options) {
        Address resolved = destinations.suits(server) ? destinations.resolve(server) : server;
        return open(() -> ToolkitMsgEndpoint.open(
                engine,
                bindConnection(wanted, data, queue, options),
                sibling(events, ToolkitEventQueue.class),
                resolved,
                this::hasEndpointsBeside,
                host -> device.connect(host, data.clone())));
    }

    /** The listener's lock and this one are never held together, or two servers that swap requests would deadlock. */
    @Override
    public MsgEndpoint accept(
            Info wanted,
            ConnectionRequest request,
            byte[] data,
            EventQueue events,
            CompletionQueue queue,
            EndpointOptions options) {
        engine.lock();
        try {
            checkOpen();
            bindConnection(wanted, data, queue, options);
            sibling(events, ToolkitEventQueue.class);
        } finally {
            engine.unlock();
        }
        Applicant applicant = ToolkitPassiveEndpoint.claim(request, wanted);
        try {
            return open(() -> ToolkitMsgEndpoint.open(
                    engine,
                    bindConnection(wanted, data, queue, options),
                    sibling(events, ToolkitEventQueue.class),
                    applicant.from(),
                    this::hasEndpointsBeside,
                    host -> device.accept(host, applicant, data.clone())));
        } catch (RuntimeException e) {
            applicant.reject(new byte[0]);
            throw e;
        }
    }

    @Override
    public MemoryRegion register(Span memory, Set<Access> access) {
        return open(() -> regions.register(memory, access));
    }

    @Override
    public int maxAtomicCount(AtomicOp op, Datatype type) {
        return op == AtomicOp.READ ? 0 : maxCount(op.code(), type, false);
    }

    @Override
    public int maxFetchCount(AtomicOp op, Datatype type) {
        return maxCount(op.code(), type, true);
    }

    @Override
    public int maxCompareCount(CompareOp op, Datatype type) {
        return maxCount(op.code(), type, true);
    }

    @Override
    protected void release(String reason) {
        gate.close();
        device.close();
        engine.close();
        onRelease.accept(this);
    }

    private boolean hasEndpointsBeside(Endpoint endpoint) {
        return dependents().stream()
                .anyMatch(other ->
                        other instanceof PassiveEndpoint || (other instanceof Endpoint that && !that.equals(endpoint)));
    }

    private int maxCount(int operationCode, Datatype type, boolean fetches) {
        Atomic atomic = Atomic.of(operationCode, type.code());
        return atomic == null || !device.performs(atomic, fetches) ? 0 : device.maxAtomicBytes() / type.size();
    }

    private Bindings bindConnection(Info wanted, byte[] data, CompletionQueue queue, EndpointOptions options) {
        Entries.checkType(wanted, EndpointType.MSG);
        ToolkitPassiveEndpoint.checkData(wanted, data);
        return bind(wanted, new ToolkitAddressVector(engine, info, destinations), queue, options);
    }

    private Bindings bind(Info wanted, AddressVector peers, CompletionQueue queue, EndpointOptions options) {
        Entries.checkWithin(wanted, offer);
        Map<Counter.Event, ToolkitCounter> counters = new EnumMap<>(Counter.Event.class);
        options.counters().forEach((event, counter) -> counters.put(event, sibling(counter, ToolkitCounter.class)));
        boolean countsPeers =
                counters.containsKey(Counter.Event.REMOTE_READ) || counters.containsKey(Counter.Event.REMOTE_WRITE);
        if (countsPeers && !wanted.caps().contains(Capability.RMA_EVENT)) {
            throw new FabricException(
                    ErrorCode.NOT_SUPPORTED,
                    "counting the accesses of peers needs FI_RMA_EVENT; ask for it in the hints");
        }
        return new Bindings(
                Entries.inheritKey(wanted, info),
                gate,
                index,
                regions,
                sibling(peers, ToolkitAddressVector.class),
                sibling(queue, ToolkitCompletionQueue.class),
                sibling(options.receiveQueue().orElse(queue), ToolkitCompletionQueue.class),
                counters,
                options,
                device.maxAtomicBytes(),
                device::performs);
    }

    private EndpointSnapshot describe(Endpoint endpoint) {
        Map<String, Long> statistics = new HashMap<>(endpoint.statistics());
        statistics.put("domain.pinned_bytes", device.pinnedBytes());
        Optional<Address> peer = endpoint instanceof MsgEndpoint connected
                ? Optional.of(connected.peer().address().withoutSecret())
                : Optional.empty();
        return new EndpointSnapshot(endpoint.info(), endpoint.address().withoutSecret(), peer, statistics);
    }

    private <T> T visit(Supplier<T> look) {
        engine.lockAsVisitor();
        try {
            return look.get();
        } finally {
            engine.unlock();
        }
    }

    private <T extends Resource> T open(Supplier<T> factory) {
        engine.lock();
        try {
            checkOpen();
            T resource = factory.get();
            resource.dependOn(this);
            return resource;
        } finally {
            engine.unlock();
        }
    }
}
