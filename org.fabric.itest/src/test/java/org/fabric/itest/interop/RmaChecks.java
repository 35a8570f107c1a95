package org.fabric.itest.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.TransmitFlags.DELIVERY_COMPLETE;
import static org.fabric.api.TransmitFlags.NONE;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Predicate;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.CompareOp;
import org.fabric.api.Completion;
import org.fabric.api.Datatype;
import org.fabric.api.Domain;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.faults.Operation;
import org.fabric.itest.faults.Soak;
import org.fabric.itest.faults.Station;

/** Checked transfers to and from a {@link CPeer}. No key is ever bad, since that aborts some C providers. */
public final class RmaChecks {
    private static final long DATA = 0x1234_5678;
    private static final int HERE = 24;
    private static final int THERE = 4099;

    private RmaChecks() {}

    /** Writes without and with remote data, and reads. */
    public static void accessTheirMemory(CPeer c, int length) throws InterruptedException {
        RdmEndpoint endpoint = c.station.endpoint;
        Noise written = fill(c.ours, HERE, 1, length);
        complete(
                c,
                context ->
                        endpoint.write(c.peer, c.ours, HERE, length, c.region, THERE, DELIVERY_COMPLETE, 0, context));
        written.check(c.theirs, THERE);

        Noise announced = fill(c.ours, HERE, 2, length);
        complete(
                c,
                context -> endpoint.write(
                        c.peer, c.ours, HERE, length, c.region, THERE, TransmitFlags.REMOTE_DATA, DATA, context));
        assertThat(c.run("await")).endsWith(" " + DATA);
        announced.check(c.theirs, THERE);

        Noise read = fill(c.theirs, THERE, 3, length);
        complete(c, context -> endpoint.read(c.peer, c.ours, HERE, length, c.region, THERE, context));
        read.check(c.ours, HERE);
    }

    /** Has the C peer write without and with remote data, and read. */
    public static void haveOurMemoryAccessed(CPeer c, int length) throws InterruptedException {
        Noise written = fill(c.theirs, THERE, 4, length);
        c.run("write", THERE, HERE, length, 1, 0);
        written.check(c.ours, HERE);

        Noise announced = fill(c.theirs, THERE, 5, length);
        c.run("write", THERE, HERE, length, 0, DATA);
        c.station.sleepUntil("a write with data", () -> !c.station.strays.isEmpty());
        Operation arrival = c.station.strays.remove();
        assertThat(List.of(arrival.kind, arrival.length, arrival.data))
                .isEqualTo(List.of(Completion.Kind.REMOTE_WRITE, (long) length, DATA));
        announced.check(c.ours, HERE);

        Noise read = fill(c.ours, HERE, 6, length);
        c.run("read", THERE, HERE, length);
        read.check(c.theirs, THERE);
    }

    /** Sends a tagged message each way, with delivery-complete and remote data. */
    public static void exchangeWithDelivery(CPeer c, int length) throws InterruptedException {
        Station station = c.station;
        TransmitFlags flags = TransmitFlags.of(TransmitFlag.DELIVERY_COMPLETE, TransmitFlag.REMOTE_DATA);
        Noise sent = fill(c.ours, HERE, 7, length);
        Operation send = station.start(
                context -> station.endpoint.sendTagged(c.peer, 7, c.ours, HERE, length, flags, DATA, context));
        assertThat(c.run("receive", THERE, 7, length + 1)).isEqualTo("done " + length + " " + DATA);
        send.succeeds();
        sent.check(c.theirs, THERE);

        Noise received = fill(c.theirs, THERE, 8, length);
        Operation receive = station.receive(c.peer, 8, c.ours);
        c.run("send", THERE, 8, length, 1, DATA);
        receive.succeeds();
        assertThat(List.of(receive.length, receive.data)).isEqualTo(List.of((long) length, DATA));
        received.check(c.ours, 0);
    }

    /** Runs every atomic that our provider has, both ways. The C peer needs the option {@code -a}. */
    public static void compareAtomics(CPeer c) throws InterruptedException {
        new Atomics(c).compareAll();
    }

    private static Noise fill(Buffer buffer, long offset, int step, int length) {
        Noise noise = new Noise(10L * length + step, length);
        noise.fill(buffer, offset);
        return noise;
    }

    private static void complete(CPeer c, Predicate<Operation> call) throws InterruptedException {
        c.station.start(call).succeeds();
    }

    /** Each side does the same to the other's equal memory, so the two libraries are each other's model. */
    private static final class Atomics {
        private static final int COUNT = 32;
        private static final int TARGET = 0;
        private static final int OPERAND = 256;
        private static final int COMPARE = 512;
        private static final int RESULT = 768;
        private static final int BYTES = 1024;

        private final Random random = Soak.random();
        private final CPeer c;
        private final RdmEndpoint endpoint;
        private final Domain domain;
        private int compared;

        Atomics(CPeer c) {
            this.c = c;
            endpoint = c.station.endpoint;
            domain = c.station.domain;
        }

        void compareAll() throws InterruptedException {
            for (Datatype type : Datatype.values()) {
                compareAll(type);
            }
            assertThat(compared).as("operations on 8 integer and 2 real types").isGreaterThan(250);
        }

        private void compareAll(Datatype type) throws InterruptedException {
            Span operand = c.ours.span(OPERAND, (long) COUNT * type.size());
            Span compare = c.ours.span(COMPARE, operand.length());
            Span result = c.ours.span(RESULT, operand.length());
            for (AtomicOp op : AtomicOp.values()) {
                if (domain.maxAtomicCount(op, type) > 0) {
                    both(
                            "atomic",
                            op.code(),
                            type,
                            context -> endpoint.atomic(
                                    c.peer, op, type, operand, c.region, TARGET, DELIVERY_COMPLETE, context));
                }
                if (domain.maxFetchCount(op, type) > 0) {
                    both(
                            "fetch",
                            op.code(),
                            type,
                            context -> endpoint.fetchAtomic(
                                    c.peer, op, type, operand, result, c.region, TARGET, NONE, context));
                }
            }
            for (CompareOp op : CompareOp.values()) {
                if (domain.maxCompareCount(op, type) > 0) {
                    both(
                            "compare",
                            op.code(),
                            type,
                            context -> endpoint.compareAtomic(
                                    c.peer, op, type, operand, compare, result, c.region, TARGET, NONE, context));
                }
            }
        }

        private void both(String verb, int op, Datatype type, Predicate<Operation> call) throws InterruptedException {
            byte[] before = smallNumbers(type);
            c.ours.put(0, before);
            c.theirs.put(0, before);
            complete(c, call);
            c.run(verb, OPERAND, TARGET, COUNT, op, type.code(), RESULT, COMPARE);
            assertThat(contents(c.ours))
                    .as("%s %d on %s", verb, op, type)
                    .isEqualTo(contents(c.theirs))
                    .isNotEqualTo(before);
            compared++;
        }

        /** From -2 to 2, so that comparisons and logical operations go both ways. */
        private byte[] smallNumbers(Datatype type) {
            ByteBuffer bytes = ByteBuffer.allocate(BYTES + Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
            for (int at = 0; at < BYTES; at += type.size()) {
                int value = random.nextInt(5) - 2;
                switch (type) {
                    case FLOAT -> bytes.putFloat(at, value);
                    case DOUBLE -> bytes.putDouble(at, value);
                    default -> bytes.putLong(at, value);
                }
            }
            return Arrays.copyOf(bytes.array(), BYTES);
        }

        private static byte[] contents(Buffer buffer) {
            byte[] bytes = new byte[BYTES];
            buffer.get(0, bytes);
            return bytes;
        }
    }
}
