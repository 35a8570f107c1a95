package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Datatype;
import org.fabric.api.EndpointStack;
import org.fabric.api.Hints;
import org.fabric.group.Data;
import org.fabric.group.Group;
import org.fabric.group.Reduction;
import org.fabric.group.bootstrap.Bootstrap;
import org.fabric.itest.support.Entries;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every collective gives the same bits with device buffers as with host buffers, however the ranks mix the two. */
class CollectivesOnGpu {
    /** Elements of a block: within the first message, in one chunk, and in several. */
    private static final int[] COUNTS = {0, 3, 700, 40_001};

    private enum Operation {
        BROADCAST((group, one, all, other) -> group.broadcast(all, 1)),
        REDUCE((group, one, all, other) -> group.reduce(all, other, Reduction.SUM, 1)),
        ALL_REDUCE((group, one, all, other) -> group.allReduce(all, other, Reduction.SUM)),
        ALL_REDUCE_IN_PLACE((group, one, all, other) ->
                group.async().allReduce(all, Reduction.MAX).join()),
        REDUCE_SCATTER((group, one, all, other) -> group.reduceScatter(all, one, Reduction.SUM)),
        GATHER((group, one, all, other) -> group.gather(one, all, 1)),
        ALL_GATHER((group, one, all, other) -> group.allGather(one, all)),
        SCATTER((group, one, all, other) -> group.scatter(all, one, 1)),
        ALL_TO_ALL((group, one, all, other) -> group.allToAll(all, other)),
        ALL_TO_ALL_IN_PLACE((group, one, all, other) -> group.allToAll(all, all)),
        SEND_RECEIVE((group, one, all, other) -> group.sendReceive(
                (group.rank() + 1) % group.size(), all, (group.rank() + group.size() - 1) % group.size(), other, 0));

        final Call call;

        Operation(Call call) {
            this.call = call;
        }
    }

    /** Takes a range of one block, and two that have a block for each rank. */
    private interface Call {
        void run(Group group, Data one, Data all, Data other);
    }

    /** Each letter says where a rank has one of its three ranges: on the device, or on the host. */
    @ParameterizedTest
    @CsvSource({"shm, ddd ddd ddd", "shm, dhd hdh", "shm, ddd hhh hdd dhh dhd", "tcp, ddd ddd", "tcp, hdh ddd dhd"})
    void resultsAreThoseOfHostMemory(String provider, String placement) {
        List<String> places = List.of(placement.split(" "));
        play(places.size(), rank -> hints(provider, places.get(rank).contains("d")), group -> {
            for (int count : COUNTS) {
                for (Operation operation : Operation.values()) {
                    assertThat(outcome(group, operation, count, places.get(group.rank())))
                            .as("%s of %d at %s", operation, count, group)
                            .containsExactlyElementsOf(outcome(group, operation, count, "hhh"));
                }
            }
        });
    }

    @Test
    void arraysAndDeviceBuffersMixAndEveryTypeIsReduced() {
        play(2, rank -> hints("shm", true), group -> {
            int count = 50_000;
            long[] longs = new Random(group.rank()).longs(count).toArray();
            long[] expected = new long[count];
            long[] actual = new long[count];
            Buffer device = group.buffers().allocateDevice(0, 8L * count);
            group.allReduce(Data.of(longs), Data.of(expected), Reduction.BITWISE_XOR);
            group.allReduce(Data.of(longs), Data.of(device, Datatype.INT64), Reduction.BITWISE_XOR);
            group.allReduce(Data.of(device, Datatype.INT64), Data.of(actual), Reduction.MIN);
            assertThat(actual).isEqualTo(expected);

            for (Datatype type : Datatype.values()) {
                Buffer host = group.buffers().allocate(device.size());
                List.of(host, device).forEach(buffer -> buffer.put(0, Copies.noise(8 * count - group.rank())));
                List.of(host, device).forEach(buffer -> group.allReduce(Data.of(buffer, type), Reduction.MAX));
                assertThat(bytes(device)).as("%s", type).isEqualTo(bytes(host));
            }
            device.close();
        });
    }

    @Test
    void aGroupWithoutTheCapabilityRefusesADeviceBufferAndGoesOn() {
        try (EndpointStack other = Entries.REGISTRY.openRdmEndpoint(hints("shm", true), 16);
                Buffer device = other.domain().buffers().allocateDevice(0, 1 << 20)) {
            Data data = Data.of(device, Datatype.FLOAT);
            Data half = Data.of(new float[1 << 17]);
            play(2, rank -> hints("shm", false), group -> {
                int stranger = 1 - group.rank();
                List<Runnable> calls = List.of(
                        () -> group.broadcast(data, 0),
                        () -> group.allReduce(data, Reduction.SUM),
                        () -> group.allGather(half, data),
                        () -> group.allToAll(data, data),
                        () -> group.gather(data, null, stranger),
                        () -> group.scatter(null, data, stranger));
                calls.forEach(call -> assertThatThrownBy(call::run).hasMessageContaining("FI_HMEM"));
                group.barrier();
            });
        }
    }

    private static Hints hints(String provider, boolean device) {
        return Hints.builder()
                .provider(provider)
                .sourceNode(provider.equals("tcp") ? "127.0.0.1" : null)
                .caps(device ? Set.of(Capability.HMEM) : Set.of())
                .build();
    }

    /** Runs an operation on the same numbers each time, and returns all that its buffers then hold, guards included. */
    private static List<byte[]> outcome(Group group, Operation operation, int count, String places) {
        Random random = new Random(group.rank());
        List<Buffer> buffers = new ArrayList<>();
        List<Data> ranges = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            int length = i == 0 ? count : count * group.size();
            ByteBuffer numbers = ByteBuffer.allocate((length + 2) * Float.BYTES).order(ByteOrder.LITTLE_ENDIAN);
            while (numbers.hasRemaining()) {
                numbers.putFloat(random.nextFloat());
            }
            Buffer buffer = places.charAt(i) == 'd'
                    ? group.buffers().allocateDevice(0, numbers.capacity())
                    : group.buffers().allocate(numbers.capacity());
            buffer.put(0, numbers.array());
            buffers.add(buffer);
            ranges.add(Data.of(buffer, Datatype.FLOAT).slice(1, length));
        }
        operation.call.run(group, ranges.get(0), ranges.get(1), ranges.get(2));
        List<byte[]> contents = buffers.stream().map(CollectivesOnGpu::bytes).toList();
        buffers.forEach(Buffer::close);
        return contents;
    }

    private static byte[] bytes(Buffer buffer) {
        byte[] bytes = new byte[(int) buffer.size()];
        buffer.get(0, bytes);
        return bytes;
    }

    /** Runs ranks as threads. One that fails leaves its group, which ends the others too. */
    private static void play(int size, IntFunction<Hints> hints, Consumer<Group> part) {
        CompletableFuture<Void> first = new CompletableFuture<>();
        List<CompletableFuture<Void>> ranks = new ArrayList<>();
        for (Bootstrap rank : Bootstrap.threads(size)) {
            Runnable life = () -> {
                Group.Builder builder =
                        Group.builder().registry(Entries.REGISTRY).bootstrap(rank);
                try (Group group = builder.hints(hints.apply(rank.rank())).join()) {
                    try {
                        part.accept(group);
                        group.barrier();
                    } catch (RuntimeException | AssertionError e) {
                        first.completeExceptionally(e);
                    }
                }
            };
            ranks.add(CompletableFuture.runAsync(life, task -> new Thread(task).start()));
        }
        ranks.forEach(CompletableFuture::join);
        first.complete(null);
        first.join();
    }
}
