package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.fabric.api.ErrorCode.CONNECTION_ABORTED;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.fabric.api.Access;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.Datatype;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.Event;
import org.fabric.api.MsgEndpoint;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Script;
import org.fabric.itest.faults.Station;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Connector;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A reported abort said only "status 9" and a vendor code. Here such failures explain themselves and spare the process.
 */
class ExplanationOnDevice {
    private static final int LOCKABLE = 4 << 20;
    private static final int TOO_MUCH = 5 << 20;

    @RegisterExtension
    final Roce roce = new Roce();

    @RegisterExtension
    final Children children = new Children();

    private Station station;
    private Connector connector;
    private MsgEndpoint near;
    private MsgEndpoint far;
    private Buffer memory;

    @BeforeEach
    void connect() {
        station = roce.open(EndpointType.MSG);
        connector = Roce.connector(station);
        List<MsgEndpoint> ends = connector.join(connector);
        near = ends.get(0);
        far = ends.get(1);
        memory = station.domain.buffers().allocate(1 << 16);
    }

    /** Hardware gives statuses 9 and 1 where Soft-RoCE gives 11 and 2. The sizes are copied and pinned. */
    @ParameterizedTest
    @ValueSource(ints = {100, 5000})
    void oversizedSendIsExplainedAtBothEndsAndByAllThatItFlushes(int room) throws Exception {
        List<MsgEndpoint> spared = connector.join(connector);
        Operation waiting = receive(near, 8);
        // With no receive at the far end yet, all three are with the device when the first fails.
        List<Operation> sends = List.of(send(near, room + 1), send(near, 8), send(near, 8));
        List<Operation> receives = List.of(receive(far, room), receive(far, 8), receive(far, 8));

        sends.get(0).fails(ErrorCode.REMOTE_IO_ERROR, "a send of " + (room + 1) + " bytes to " + far.address());
        receives.get(0).fails(ErrorCode.TRUNCATED, "a receive of " + room + " bytes from " + near.address());
        assertThat(sends.get(0).message)
                .containsPattern("IBV_WC_REM_OP_ERR \\(11\\)|IBV_WC_REM_INV_REQ_ERR \\(9\\)")
                .contains("rxe0", "vendor code 0x", "smaller than the send");
        assertThat(receives.get(0).message)
                .containsPattern("IBV_WC_LOC_QP_OP_ERR \\(2\\)|IBV_WC_LOC_LEN_ERR \\(1\\)")
                .contains("rxe0", "vendor code 0x", "post a receive as long as the longest message");
        assertBrokenBy(sends.get(0), near, sends.get(1), sends.get(2), waiting);
        assertBrokenBy(receives.get(0), far, receives.get(1), receives.get(2));

        Operation arrival = receive(spared.get(1), 8);
        send(spared.get(0), 8).succeeds();
        arrival.succeeds();
        station.assertSettled();
    }

    @Test
    void refusedAccessIsExplainedAtBothEnds() throws Exception {
        RemoteRegion readOnly =
                station.domain.register(memory, Set.of(Access.REMOTE_READ)).remote();
        Operation write = station.start(context -> near.write(memory, 0, 8, readOnly, 8, context));

        write.fails(ErrorCode.ACCESS_DENIED, "a write of 8 bytes to " + far.address());
        assertThat(write.message).contains("IBV_WC_REM_ACCESS_ERR (10)", "rights");
        assertBrokenBy(write, near);
        assertThat(connector
                        .expect(far, Event.Kind.SHUTDOWN, CONNECTION_ABORTED)
                        .errorMessage())
                .contains(near.address().toString(), "rights");
    }

    /** The device refuses remote write without local write, which the application has not asked for. */
    @Test
    void remoteWriteAloneIsEnough() throws Exception {
        Buffer target = station.domain.buffers().allocate(8);
        RemoteRegion region =
                station.domain.register(target, Set.of(Access.REMOTE_WRITE)).remote();
        memory.putLong(0, 42);

        station.start(context -> near.write(memory, 0, 8, region, 0, context)).succeeds();
        assertThat(target.getLong(0)).isEqualTo(42);
    }

    @Test
    void whatTheDeviceWouldChokeOnFailsAloneBeforeItGetsThere() throws Exception {
        RemoteRegion region = station.domain
                .register(memory, Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote();
        RemoteRegion wide = new RemoteRegion(region.base(), region.key() | 1L << 40, region.length());
        Span one = memory.span(0, 8);

        station.start(context -> near.read(memory, 0, 8, wide, 8, context)).fails(ErrorCode.KEY_REJECTED, "32 bits");
        station.start(context ->
                        near.atomic(AtomicOp.SUM, Datatype.UINT64, one, region, 12, TransmitFlags.NONE, context))
                .fails(ErrorCode.INVALID_ARGUMENT, "not aligned");
        assertThatThrownBy(() -> near.atomic(AtomicOp.MAX, Datatype.UINT64, one, region, 8, TransmitFlags.NONE, null))
                .hasMessageContaining("maxAtomicCount");
        station.start(context -> near.read(memory, 0, 8, region, 8, context)).succeeds();
    }

    /** Root is exempt from the limit, so the child gives that privilege up. */
    @Test
    void lockedMemoryLimitIsNamedWithTheBytesWanted() throws Exception {
        Script script = ExplanationOnDevice::exceedTheLimit;
        ChildJvm child = script.start(children.running(Script.Runner.class)
                .prefix(
                        "prlimit",
                        "--memlock=" + LOCKABLE,
                        "setpriv",
                        "--bounding-set=-ipc_lock",
                        "--inh-caps=-ipc_lock"));
        assertThat(child.receive(Duration.ofMinutes(3))).isEqualTo("carried on");
    }

    private static void exceedTheLimit() throws InterruptedException {
        ExplanationOnDevice test = new ExplanationOnDevice();
        test.connect();
        Buffer large = test.station.domain.buffers().allocate(TOO_MUCH);
        String limit = "may lock " + LOCKABLE + " bytes";

        assertThatThrownBy(() -> test.station.domain.register(large, Set.of(Access.REMOTE_READ)))
                .hasMessageContainingAll("register " + TOO_MUCH + " bytes", limit, "ulimit -l");
        Operation send = test.station.start(context -> test.near.send(large, 0, TOO_MUCH, context));
        send.fails(ErrorCode.NO_MEMORY, limit);
        assertThat(send.message).contains("a send of " + TOO_MUCH + " bytes");

        // The block that this leaves idle must make way for the region.
        Buffer heap = test.station.domain.buffers().wrap(new byte[LOCKABLE / 2]);
        Operation copied = test.station.start(context -> test.far.receive(heap, 0, heap.size(), context));
        test.send(test.near, 8).succeeds();
        copied.succeeds();
        test.station.domain.register(large.span(0, LOCKABLE * 3 / 4), Set.of(Access.REMOTE_READ));

        test.receive(test.far, 5000);
        test.send(test.near, 5000).succeeds();
        Parent.send("carried on");
    }

    private void assertBrokenBy(Operation first, MsgEndpoint end, Operation... flushed) throws InterruptedException {
        for (Operation operation : flushed) {
            operation.fails(CONNECTION_ABORTED, first.message);
        }
        assertThat(connector
                        .expect(end, Event.Kind.SHUTDOWN, CONNECTION_ABORTED)
                        .errorMessage())
                .contains(first.message);
        send(end, 8).fails(CONNECTION_ABORTED, first.message);
    }

    private Operation send(MsgEndpoint end, int length) throws InterruptedException {
        return station.start(context -> end.send(memory, 0, length, context));
    }

    private Operation receive(MsgEndpoint end, int length) throws InterruptedException {
        return station.start(context -> end.receive(memory, memory.size() / 2, length, context));
    }
}
