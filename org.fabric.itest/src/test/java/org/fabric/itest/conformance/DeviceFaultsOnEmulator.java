package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.ATOMIC;
import static org.fabric.api.Capability.HMEM;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.ErrorCode.ACCESS_DENIED;
import static org.fabric.api.ErrorCode.CANCELED;
import static org.fabric.api.ErrorCode.IO_ERROR;
import static org.fabric.itest.conformance.DeviceMemoryIT.LONG;
import static org.fabric.itest.conformance.Payloads.payload;

import java.util.List;
import java.util.concurrent.Callable;
import org.fabric.api.AtomicOp;
import org.fabric.api.Completion.Kind;
import org.fabric.api.Datatype;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.cuda.CudaSim;
import org.junit.jupiter.api.AfterEach;

/**
 * A copy that fails ends its own operation in error, passes no wrong byte off as right, and disturbs nothing else. Only one
 * side has device memory here, since the emulated driver's faults apply to its whole process.
 */
@Conformance(needs = HMEM)
class DeviceFaultsOnEmulator {
    /** The copy that fails, in transfers of each protocol. A long one has five, of which the last is the hardest. */
    private static final List<Fault> FAULTS = List.of(
            new Fault(100, 0),
            new Fault(40_000, 0),
            new Fault(100_000, 0),
            new Fault(LONG, 0),
            new Fault(LONG, 4),
            new Fault(LONG, 3),
            new Fault(900_000, 1));

    private record Fault(int length, int copiesBefore) {
        /** Takes turns between a copy that fails to start and one that fails later. */
        void arm(String call) {
            CudaSim.fail((FAULTS.indexOf(this) % 2 == 0 ? "landing" : call) + "=700:" + copiesBefore + ":1");
        }
    }

    @AfterEach
    void heal() {
        CudaSim.fail("");
    }

    @Conformance(given = {Trait.ORDERED, Trait.CARRIES_LARGE})
    void sendFailsAndDeliversNothing(Pair pair) throws Exception {
        pair.run(
                staged(),
                sender -> {
                    for (Fault fault : FAULTS) {
                        Block block = sender.node.deviceBlock(fault.length).fill(payload(fault.length));
                        fault.arm("cuMemcpyDtoHAsync");
                        assertNamesCuda(sender.send(Messaging.any(sender.info), block, TransmitFlags.NONE, 0));
                        sender.send(Messaging.any(sender.info), payload(8)).succeeds();
                    }
                },
                receiver -> {
                    for (int left = FAULTS.size(); left > 0; ) {
                        // The withdrawn message may fail one receive, or have vanished.
                        Operation receive = receiver.receive(
                                Messaging.any(receiver.info), null, hostBlock(receiver, LONG), ReceiveFlags.NONE);
                        Outcome outcome = receive.ends();
                        if (outcome.error() != CANCELED) {
                            assertThat(outcome.is(Kind.RECEIVE, null).length()).isEqualTo(8);
                            left--;
                        }
                    }
                });
    }

    @Conformance(given = {Trait.ORDERED, Trait.INJECTS})
    void injectReportsItsFailure(Node node) throws Exception {
        Port port = node.loopback();
        Messaging messaging = Messaging.any(node.info);
        Block block = node.deviceBlock(8);
        FAULTS.get(0).arm("");
        port.inbox.retry("an inject", () -> messaging.inject(port.endpoint, port.peer, block.span));

        assertThat(port.inbox.take(null).is(Kind.SEND, IO_ERROR).errorMessage()).contains("CUDA");
        port.assertUsable(messaging);
        assertThat(port.endpointOf(Kind.SEND).statistics()).containsEntry("hmem.errors", 1L);
    }

    @Conformance(given = {Trait.ORDERED, Trait.CARRIES_LARGE})
    void receiveFailsAndTheNextOneDoesNot(Pair pair, Arrival arrival) throws Exception {
        pair.run(
                staged(),
                receiver -> {
                    Messaging messaging = Messaging.any(receiver.info);
                    for (Fault fault : FAULTS) {
                        Block block = receiver.node.deviceBlock(fault.length);
                        fault.arm("cuMemcpyHtoDAsync");
                        assertNamesCuda(arrival.receiving(
                                receiver, () -> receiver.receive(messaging, null, block, ReceiveFlags.NONE)));
                        receiver.receive(messaging, 8).delivers(payload(8));
                    }
                },
                sender -> {
                    Messaging messaging = Messaging.any(sender.info);
                    for (Fault fault : FAULTS) {
                        Block block = hostBlock(sender, fault.length);
                        arrival.sending(sender, () -> sender.send(messaging, block, TransmitFlags.NONE, 0))
                                .succeeds();
                        sender.send(messaging, hostBlock(sender, 8).fill(payload(8)), TransmitFlags.NONE, 0)
                                .succeeds();
                    }
                });
    }

    @Conformance(
            needs = {RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE},
            given = Trait.CARRIES_LARGE)
    void accessFailsAtItsInitiator(Pair pair) throws Exception {
        pair.run(
                staged(),
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    for (Fault fault : FAULTS) {
                        Block block = initiator.node.deviceBlock(fault.length);
                        fault.arm("cuMemcpyDtoHAsync");
                        assertNamesCuda(initiator.write(block, region, 0, TransmitFlags.NONE, 0));
                        fault.arm("cuMemcpyHtoDAsync");
                        assertNamesCuda(read(initiator, block, region));
                    }
                    initiator.write(payload(LONG), region, 0).succeeds();
                    initiator.read(LONG, region, 0).delivers(payload(LONG));
                },
                target -> target.share(target.expose(hostBlock(target, LONG))));
    }

    @Conformance(
            needs = {RMA, READ, WRITE, REMOTE_READ, REMOTE_WRITE},
            given = {Trait.TOLERANT, Trait.CARRIES_LARGE})
    void accessThatFailsAtItsTargetIsRefused(Pair pair) throws Exception {
        pair.run(
                staged(),
                target -> {
                    target.share(target.expose(target.node.deviceBlock(LONG)));
                    for (Fault fault : FAULTS) {
                        failWhileTheOtherSideActs(target, fault, "cuMemcpyHtoDAsync");
                        failWhileTheOtherSideActs(target, fault, "cuMemcpyDtoHAsync");
                    }
                },
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    for (Fault fault : FAULTS) {
                        Block block = hostBlock(initiator, fault.length);
                        assertRefusedInTurn(initiator, () -> initiator.write(block, region, 0, TransmitFlags.NONE, 0));
                        assertRefusedInTurn(initiator, () -> read(initiator, block, region));
                    }
                    initiator.write(payload(LONG), region, 0).succeeds();
                    initiator.read(LONG, region, 0).delivers(payload(LONG));
                });
    }

    /** The target copies the element out and in; the initiator copies the operand out and the result in. */
    @Conformance(
            needs = {ATOMIC, READ, WRITE, REMOTE_READ, REMOTE_WRITE},
            given = Trait.TOLERANT)
    void atomicFailsAtEachOfItsFourCopies(Node node) throws Exception {
        Port port = node.another(staged()).loopback();
        Block counter = port.node.deviceBlock(1).fill(new byte[] {0});
        RemoteRegion region = port.expose(counter);
        Block one = port.node.deviceBlock(1).fill(new byte[] {1});
        Block result = port.node.deviceBlock(1);
        for (int copy = 0; copy < 5; copy++) {
            CudaSim.fail("landing=700:" + copy + ":1");
            Outcome outcome = port.start(
                            Kind.ATOMIC,
                            context -> port.endpoint.fetchAtomic(
                                    port.peer,
                                    AtomicOp.SUM,
                                    Datatype.UINT8,
                                    one.span,
                                    result.span,
                                    region,
                                    0,
                                    TransmitFlags.NONE,
                                    context))
                    .ends();
            outcome.is(Kind.ATOMIC, copy == 4 ? null : copy % 3 == 0 ? IO_ERROR : ACCESS_DENIED);
        }
        heal();
        result.assertHolds(new byte[] {1});
        counter.assertHolds(new byte[] {2});
    }

    @Conformance(given = Trait.CARRIES_LARGE)
    void memoryThatCannotBePinnedStillCarriesTheBytes(Node node) throws Exception {
        Port port = node.another(staged()).loopback();
        long before = CudaSim.calls("cuMemHostRegister");
        CudaSim.fail("cuMemHostRegister=2");
        Operation receive = port.receive(Messaging.any(node.info), LONG);
        port.send(Messaging.any(node.info), payload(LONG)).succeeds();
        receive.delivers(payload(LONG));
        assertThat(CudaSim.calls("cuMemHostRegister")).isGreaterThan(before);
    }

    private static Setup staged() {
        return new Setup().setting("FI_HMEM_DISABLE_P2P", true);
    }

    private static Block hostBlock(Port port, int length) {
        return port.node.block(Memory.MAPPED, length);
    }

    private static Operation read(Port port, Block block, RemoteRegion region) throws InterruptedException {
        return port.start(
                Kind.READ,
                context -> port.endpoint.read(port.peer, block.buffer, Block.GUARD, block.length, region, 0, context));
    }

    private static void failWhileTheOtherSideActs(Side target, Fault fault, String call) throws InterruptedException {
        fault.arm(call);
        target.meet();
        target.meet();
    }

    private static void assertRefusedInTurn(Side initiator, Callable<Operation> access) throws Exception {
        initiator.meet();
        access.call().fails(ACCESS_DENIED);
        initiator.meet();
    }

    private static void assertNamesCuda(Operation operation) throws InterruptedException {
        assertThat(operation.fails(IO_ERROR).errorMessage()).contains("CUDA", "700");
    }
}
