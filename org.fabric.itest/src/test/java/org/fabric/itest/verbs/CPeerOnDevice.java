package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.CompareOp;
import org.fabric.api.Datatype;
import org.fabric.api.EndpointType;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.interop.CPeer;
import org.fabric.itest.interop.RmaChecks;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** RMA, the device's atomics and private data, between a connected endpoint and one of libfabric 2.6. */
class CPeerOnDevice {
    private static final int TARGET = 0;
    private static final int OPERAND = 8;
    private static final int COMPARE = 16;
    private static final int RESULT = 24;

    @RegisterExtension
    final Roce roce = new Roce();

    @Test
    void bothDirections() throws Exception {
        CPeer c = roce.peer(roce.open(EndpointType.MSG), "-p", "verbs", "-a", "-m");
        for (int length : List.of(1, 1024, 1025, 300_001)) {
            RmaChecks.accessTheirMemory(c, length);
            // For the write with data.
            assertThat(c.station.endpoint.receive(c.peer, c.ours, 0, 0, ReceiveFlags.NONE, null))
                    .isTrue();
            RmaChecks.haveOurMemoryAccessed(c, length);
        }
        atomicsOnTheirMemory(c);
        atomicsOnOurs(c);
    }

    private static void atomicsOnTheirMemory(CPeer c) throws InterruptedException {
        RdmEndpoint endpoint = c.station.endpoint;
        Span operand = c.ours.span(OPERAND, Long.BYTES);
        Span compare = c.ours.span(COMPARE, Long.BYTES);
        Span result = c.ours.span(RESULT, Long.BYTES);
        prepare(c.ours, c.theirs);
        c.station
                .start(context -> endpoint.fetchAtomic(
                        c.peer,
                        AtomicOp.SUM,
                        Datatype.UINT64,
                        operand,
                        result,
                        c.region,
                        TARGET,
                        TransmitFlags.NONE,
                        context))
                .succeeds();
        assertOutcome(c.ours, c.theirs, 40, 42);
        c.station
                .start(context -> endpoint.compareAtomic(
                        c.peer,
                        CompareOp.SWAP_IF_EQUAL,
                        Datatype.UINT64,
                        operand,
                        compare,
                        result,
                        c.region,
                        TARGET,
                        TransmitFlags.NONE,
                        context))
                .succeeds();
        assertOutcome(c.ours, c.theirs, 42, 2);
    }

    private static void atomicsOnOurs(CPeer c) throws InterruptedException {
        int type = Datatype.UINT64.code();
        prepare(c.theirs, c.ours);
        c.run("fetch", OPERAND, TARGET, 1, AtomicOp.SUM.code(), type, RESULT);
        assertOutcome(c.theirs, c.ours, 40, 42);
        c.run("compare", OPERAND, TARGET, 1, CompareOp.SWAP_IF_EQUAL.code(), type, RESULT, COMPARE);
        assertOutcome(c.theirs, c.ours, 42, 2);
    }

    private static void prepare(Buffer initiator, Buffer target) {
        target.putLong(TARGET, 40);
        initiator.putLong(OPERAND, 2);
        initiator.putLong(COMPARE, 42);
    }

    private static void assertOutcome(Buffer initiator, Buffer target, long fetched, long left) {
        assertThat(List.of(initiator.getLong(RESULT), target.getLong(TARGET))).containsExactly(fetched, left);
    }
}
