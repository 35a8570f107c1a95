package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.Buffers;
import org.fabric.api.Capability;
import org.fabric.api.ErrorCode;
import org.fabric.api.MemoryRegion;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Regions that close in the middle of a transfer. The conformance suite has the wrong keys, ranges and rights. After
 * the close no byte is read or written, and the initiator is told.
 */
class RegionCloseIT {
    private static final int SIZE = Scale.isReduced() ? 1 << 20 : 8 << 20;
    private static final int PAGE = 4096;
    private static final long SECRET = -1;

    @RegisterExtension
    final Stage stage = new Stage();

    enum Transfer {
        WRITE,
        READ
    }

    @ForEachEntry
    void noByteIsTouchedAfterCloseAndTheInitiatorIsTold(Entry entry, Transfer transfer) throws Exception {
        Station initiator = stage.open(entry);
        assumeTrue(initiator.has(Capability.RMA), "the entry has no RMA");
        int rounds = Soak.count(12, 600);
        ChildJvm target = stage.start(() -> target(entry.open(), rounds));
        Line line = Line.to(target);
        Peer peer = initiator.meet(line);
        Buffers buffers = initiator.domain.buffers();
        List<Buffer> locals = List.of(buffers.allocate(SIZE), buffers.wrap(new byte[SIZE]));
        for (int round = 0; round < rounds; round++) {
            Buffer local = locals.get(round % 2);
            RemoteRegion region = RemoteRegion.fromBytes(Base64.getDecoder().decode(initiator.hear(line)));
            line.send("starting");
            Peer current = peer;
            Operation operation;
            do {
                mark(local, 1);
                operation = initiator
                        .start(context -> transfer == Transfer.READ
                                ? initiator.endpoint.read(current, local, 0, SIZE, region, 0, context)
                                : initiator.endpoint.write(
                                        current,
                                        local,
                                        0,
                                        SIZE,
                                        region,
                                        0,
                                        TransmitFlags.DELIVERY_COMPLETE,
                                        0,
                                        context))
                        .ends();
                assertThat(marks(local)).doesNotContain(SECRET);
                if (transfer == Transfer.READ && operation.error == null) {
                    assertThat(marks(local)).containsExactly(2L);
                }
            } while (operation.error == null);
            if (entry.info().errorsBreakConnection()) {
                assertThat(operation.error).as("%s", operation).isIn(ErrorCode.KEY_REJECTED, ErrorCode.ACCESS_DENIED);
                initiator.forget(peer);
                peer = initiator.meet(line);
            } else {
                operation.fails(ErrorCode.KEY_REJECTED, "");
            }
            initiator.send(peer, round, 100).succeeds();
        }
        initiator.assertSettled();
        line.send("finish");
        Stage.succeeds(target);
    }

    /** Closes the region or its buffer, in turn, and then puts the memory to another use. */
    private static void target(Station station, int rounds) throws InterruptedException {
        Peer peer = station.meet(Line.PARENT);
        ByteBuffer memory = ByteBuffer.allocateDirect(SIZE);
        Buffer view = station.domain.buffers().wrap(memory);
        Random random = Soak.random();
        for (int round = 0; round < rounds; round++) {
            mark(view, 2);
            Buffer buffer = station.domain.buffers().wrap(memory);
            MemoryRegion region = station.domain.register(buffer, Set.of(Access.REMOTE_READ, Access.REMOTE_WRITE));
            Parent.send(Base64.getEncoder().encodeToString(region.remote().toBytes()));
            station.hear(Line.PARENT);
            station.runFor(Duration.ofNanos(random.nextInt(20_000_000)));
            if (round / 2 % 2 == 0) {
                region.close();
            } else {
                buffer.close();
            }
            mark(view, SECRET);
            if (station.info.errorsBreakConnection()) {
                station.runUntil("the end of the connection", peer::hasFailed);
                station.forget(peer);
                peer = station.meet(Line.PARENT);
            }
            station.receive(peer, round, 100).delivers(round, 100);
            assertThat(marks(view)).containsExactly(SECRET);
        }
        station.assertSettled();
        station.serve(Line.PARENT);
    }

    private static void mark(Buffer buffer, long value) {
        for (int at = 0; at < SIZE; at += PAGE) {
            buffer.putLong(at, value);
        }
    }

    private static Set<Long> marks(Buffer buffer) {
        return IntStream.range(0, SIZE / PAGE)
                .mapToObj(page -> buffer.getLong((long) page * PAGE))
                .collect(Collectors.toSet());
    }
}
