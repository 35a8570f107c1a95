package org.fabric.itest.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.REMOTE_READ;
import static org.fabric.api.Capability.REMOTE_WRITE;
import static org.fabric.api.Capability.RMA;
import static org.fabric.api.Capability.SOURCE;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.api.EndpointType.RDM;
import static org.fabric.api.ErrorCode.KEY_REJECTED;
import static org.fabric.itest.conformance.Payloads.concat;
import static org.fabric.itest.conformance.Payloads.largest;
import static org.fabric.itest.conformance.Payloads.payload;
import static org.fabric.itest.conformance.Payloads.prefix;
import static org.fabric.itest.conformance.Payloads.sizes;
import static org.fabric.itest.conformance.Trait.CARRIES_DATA;
import static org.fabric.itest.conformance.Trait.CROSSES_DOMAINS;
import static org.fabric.itest.conformance.Trait.INJECTS;
import static org.fabric.itest.conformance.Trait.SPARES_RECEIVES;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.Completion.Kind;
import org.fabric.api.MemoryRegion;
import org.fabric.api.RemoteRegion;
import org.fabric.api.TransmitFlags;

/** Reads and writes of a peer's memory. */
@Conformance(needs = RMA)
class RmaIT {
    private static final int GAP = 5;

    @Conformance(needs = {WRITE, REMOTE_WRITE})
    void writesOfEverySizeChangeTheirRangeAlone(Pair pair, Memory memory) throws Exception {
        pair.run(
                new Setup().memory(memory),
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    List<Operation> writes = new ArrayList<>();
                    long offset = 0;
                    for (int size : sizes(initiator.info)) {
                        writes.add(initiator.write(payload(size), region, offset + GAP));
                        offset += GAP + size;
                    }
                    for (Operation write : writes) {
                        Outcome outcome = write.succeeds();
                        assertEquals(write.block.length, outcome.length());
                        assertSame(initiator.peer, outcome.peer());
                    }
                    initiator.meet();
                },
                target -> {
                    byte[] expected = spaced(sizes(target.info));
                    Block block = target.share(Block.blank(expected.length));
                    target.meet();
                    block.assertHolds(expected);
                });
    }

    @Conformance(needs = {READ, REMOTE_READ})
    void readsOfEverySizeFetchTheirRangeAlone(Pair pair, Memory memory) throws Exception {
        pair.run(
                new Setup().memory(memory),
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    List<Operation> reads = new ArrayList<>();
                    long offset = 0;
                    for (int size : sizes(initiator.info)) {
                        reads.add(initiator.read(size, region, offset + GAP));
                        offset += GAP + size;
                    }
                    for (Operation read : reads) {
                        assertSame(
                                initiator.peer,
                                read.delivers(payload(read.block.length)).peer());
                    }
                    initiator.read(0, region, region.length()).succeeds();
                    initiator.meet();
                },
                target -> {
                    byte[] contents = spaced(sizes(target.info));
                    Block block = target.share(contents);
                    target.meet();
                    block.assertHolds(contents);
                });
    }

    @Conformance(
            needs = {WRITE, REMOTE_WRITE},
            given = INJECTS)
    void injectedWriteFreesItsBufferAtOnceAndReportsNothing(Pair pair) throws Exception {
        pair.run(
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    long offset = 0;
                    for (int size : Payloads.injectable(initiator.info)) {
                        Block block = initiator.node.block(payload(size));
                        long at = offset + GAP;
                        initiator.inbox.retry(
                                "an inject",
                                () -> initiator.endpoint.injectWrite(
                                        initiator.peer, block.buffer, Block.GUARD, size, region, at));
                        block.clear();
                        offset = at + size;
                    }
                },
                target -> {
                    byte[] expected = spaced(Payloads.injectable(target.info));
                    Block block = target.share(Block.blank(expected.length));
                    target.node.progressUntil("the writes", () -> Arrays.equals(expected, block.contents()));
                    block.assertHolds(expected);
                });
    }

    @Conformance(
            needs = {WRITE, REMOTE_WRITE},
            given = CARRIES_DATA)
    void remoteDataAnnouncesBytesThatAreThere(Pair pair, Memory memory) throws Exception {
        pair.run(
                new Setup().memory(memory),
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    for (int size : Payloads.few(initiator.info)) {
                        initiator
                                .write(initiator.node.block(payload(size)), region, 0, TransmitFlags.REMOTE_DATA, ~size)
                                .succeeds();
                        initiator.meet();
                    }
                },
                target -> {
                    Block block = target.share(Block.blank(largest(target.info)));
                    for (int size : Payloads.few(target.info)) {
                        Outcome outcome = target.remoteWrite().carries(~size);
                        block.assertHolds(payload(size));
                        assertEquals(size, outcome.length());
                        assertSame(target.endpointOf(Kind.REMOTE_WRITE), outcome.endpoint());
                        boolean named = target.node.has(SOURCE) || target.node.isConnected();
                        assertSame(named ? target.peer : null, outcome.peer());
                        target.meet();
                    }
                });
    }

    @Conformance(
            needs = {WRITE, REMOTE_WRITE},
            given = {CARRIES_DATA, SPARES_RECEIVES})
    void remoteDataUsesUpNoReceive(Node node, Messaging messaging) throws Exception {
        Port port = node.loopback();
        Operation receive = port.receive(messaging, 8);
        port.write(node.block(8), port.expose(node.block(8)), 0, TransmitFlags.REMOTE_DATA, 5)
                .succeeds();
        port.remoteWrite().carries(5);
        port.send(messaging, payload(8)).succeeds();
        receive.delivers(payload(8));
    }

    @Conformance(
            on = RDM,
            needs = {READ, REMOTE_READ},
            given = CROSSES_DOMAINS)
    void regionIsReachedThroughAnyEndpointOfItsDomainAndNoOther(Pair pair) throws Exception {
        pair.run(
                initiator -> {
                    RemoteRegion region = initiator.hearRegion();
                    initiator.connect(initiator.hearAddress());
                    initiator.read(8, region, 0).delivers(payload(8));
                    initiator.connect(initiator.hearAddress());
                    initiator.read(8, region, 0).fails(KEY_REJECTED);
                    initiator.tell("done");
                },
                target -> {
                    target.share(payload(8));
                    target.introduce(target.node.open());
                    Node elsewhere = target.node.another(new Setup());
                    target.introduce(elsewhere.open());
                    target.node.progressUntil("the reads", () -> {
                        elsewhere.progress(Duration.ZERO);
                        return target.hasWord();
                    });
                    target.hear(String.class);
                });
    }

    @Conformance(needs = {READ, WRITE, REMOTE_READ, REMOTE_WRITE})
    void regionsOfOneBufferAreIndependent(Node node) throws Exception {
        Port port = node.loopback();
        Block block = node.block(200);
        List<MemoryRegion> regions = IntStream.range(0, 100)
                .mapToObj(
                        start -> node.domain.register(block.buffer.span(Block.GUARD + start, 100), Port.REMOTE_RIGHTS))
                .toList();
        assertThat(regions).map(region -> region.remote().key()).doesNotHaveDuplicates();
        MemoryRegion last = regions.get(99);
        assertEquals(block.buffer.span(Block.GUARD + 99, 100), last.memory());
        assertEquals(Port.REMOTE_RIGHTS, last.access());
        assertEquals(100, last.remote().length());

        regions.subList(1, 99).forEach(MemoryRegion::close);
        port.write(payload(100), last.remote(), 0).succeeds();
        block.assertHolds(99, payload(100));
        port.read(1, regions.get(0).remote(), 99).delivers(prefix(payload(100), 1));
    }

    /** The payloads of these lengths, each behind a gap that no transfer touches. */
    private static byte[] spaced(List<Integer> lengths) {
        return concat(lengths.stream()
                .flatMap(length -> Stream.of(Block.blank(GAP), payload(length)))
                .toList());
    }
}
