package org.fabric.group.collective;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.stream.Stream;
import org.fabric.api.AtomicOp;
import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.group.memory.Elements;
import org.fabric.group.memory.Reducer;
import org.fabric.group.memory.Scratch;
import org.fabric.group.transport.Communicator;
import org.fabric.group.transport.Request;
import org.fabric.group.transport.Tags;
import org.jspecify.annotations.Nullable;

/**
 * Moves the data of a collective. An algorithm lists sends and receives, and then runs them together. Each travels in
 * <i>chunks</i>, so that arrays, and data that is to be reduced, need only a few slots of staging memory at any size.
 *
 * <p>Sends start in the order of the list, and so do receives. If all ranks list their transfers in one global order,
 * the first unfinished chunk has started at both its ends, so no rank waits for ever. Receives also finish in order,
 * which fixes the order of every reduction.
 */
final class Exchange implements AutoCloseable {
    /** Small enough to be reduced while it is in the cache. */
    static final int LOCAL_CHUNK_BYTES = 128 << 10;

    /** Large enough for a device to read it directly. It is a multiple of the other size. */
    static final int CHUNK_BYTES = 1 << 20;

    private static final int MAX_WINDOW = 16;
    private static final int MIN_STAGING_SLOTS = 2;
    private static final int STAGING_BYTES = 2 * LOCAL_CHUNK_BYTES;

    private final Communicator communicator;
    private final Topology topology;
    private final Reducer reducer;
    private final Direction sends;
    private final Direction receives;

    /** For a reduction, {@code data} becomes {@code operand op} what arrives. */
    private record Transfer(
            int rank, Elements data, long chunk, @Nullable AtomicOp op, Elements operand) {
        boolean isStaged() {
            return op != null || !data.isInBuffer();
        }
    }

    /** One chunk that is under way. */
    private record Chunk(Transfer transfer, long index, Elements wire) {}

    Exchange(Communicator communicator, Topology topology, Reducer reducer) {
        this.communicator = communicator;
        this.topology = topology;
        this.reducer = reducer;
        sends = new Direction(true);
        receives = new Direction(false);
    }

    void send(int rank, Elements data) {
        sends.add(rank, data, null, data);
    }

    void receive(int rank, Elements data) {
        receives.add(rank, data, null, data);
    }

    /** Lists a receive whose elements are combined with an operand, which may be the result itself. */
    void reduce(int rank, AtomicOp op, Elements operand, Elements result) {
        receives.add(rank, result, op, operand);
    }

    /** Returns once all that was listed has ended. */
    void run() {
        sends.prepare();
        receives.prepare();
        while (true) {
            receives.fillWindow();
            sends.fillWindow();
            Request send = sends.oldest();
            Request receive = receives.oldest();
            if (send != null && receive != null && !send.hasEnded() && !receive.hasEnded()) {
                communicator.waiter().awaitEither(send, receive);
            }
            if (send != null && (receive == null || send.hasEnded())) {
                sends.retire();
            } else if (receive != null) {
                receives.retire();
            } else {
                return;
            }
        }
    }

    List<Request> requests() {
        return Stream.of(sends.requests, receives.requests).flatMap(Stream::of).toList();
    }

    @Override
    public void close() {
        sends.close();
        receives.close();
    }

    /** The sends or the receives: those that are listed, and a window of the chunks that are under way. */
    private final class Direction {
        private final boolean outbound;
        private final Scratch scratch =
                new Scratch(communicator.transport().domain().buffers());
        private final Queue<Transfer> listed = new ArrayDeque<>();
        private final Queue<Chunk> window = new ArrayDeque<>();
        private final Request[] requests = new Request[MAX_WINDOW];

        /** The elements of the first listed transfer that have started. */
        private long position;

        private long started;
        private int slots;
        private long slotCount;
        private @Nullable Elements staging;

        Direction(boolean outbound) {
            this.outbound = outbound;
            Arrays.setAll(requests, i -> new Request(communicator));
        }

        void add(int rank, Elements data, @Nullable AtomicOp op, Elements operand) {
            if (data.count() > 0) {
                int bytes = topology.hostOf(rank) == topology.host() ? LOCAL_CHUNK_BYTES : CHUNK_BYTES;
                listed.add(new Transfer(rank, data, bytes / data.type().size(), op, operand));
            }
        }

        /** Sizes the window, and the staging memory, for the listed transfers. They all have one type. */
        void prepare() {
            started = 0;
            slots = MAX_WINDOW;
            slotCount = 0;
            long chunks = 0;
            for (Transfer transfer : listed) {
                chunks += (transfer.data.count() - 1) / transfer.chunk + 1;
                if (transfer.isStaged()) {
                    slotCount = Math.max(slotCount, Math.min(transfer.chunk, transfer.data.count()));
                }
            }
            if (slotCount > 0) {
                Datatype type = listed.element().data.type();
                long affordable = Math.max(MIN_STAGING_SLOTS, STAGING_BYTES / (slotCount * type.size()));
                slots = (int) Math.min(Math.min(MAX_WINDOW, chunks), affordable);
                staging = scratch.take(type, slots * slotCount);
            }
        }

        void fillWindow() {
            while (window.size() < slots && !listed.isEmpty()) {
                Transfer transfer = listed.element();
                long count = Math.min(transfer.chunk, transfer.data.count() - position);
                start(transfer, count, (int) (started++ % slots));
                position += count;
                if (position == transfer.data.count()) {
                    listed.remove();
                    position = 0;
                }
            }
        }

        @Nullable
        Request oldest() {
            return window.isEmpty() ? null : requests[(int) ((started - window.size()) % slots)];
        }

        /** Waits for the oldest chunk, and moves what it has brought into place. */
        void retire() {
            Request request = requireNonNull(oldest());
            communicator.waiter().await(request);
            Chunk chunk = window.remove();
            if (outbound) {
                return;
            }
            Transfer transfer = chunk.transfer;
            int count = (int) chunk.wire.count();
            if (request.length() != chunk.wire.bytes()) {
                throw new FabricException(
                        ErrorCode.PROTOCOL_ERROR,
                        "rank %d sent %d bytes in place of %d"
                                .formatted(transfer.rank, request.length(), chunk.wire.bytes()));
            }
            if (transfer.op != null) {
                Elements operand = transfer.operand.slice(chunk.index, count);
                reducer.combine(transfer.op, operand, chunk.wire, transfer.data.slice(chunk.index, count), count);
            } else if (transfer.isStaged()) {
                Elements.copy(chunk.wire, 0, transfer.data, chunk.index, count);
            }
        }

        void close() {
            listed.clear();
            window.clear();
            scratch.close();
        }

        private void start(Transfer transfer, long count, int slot) {
            Elements wire = transfer.isStaged()
                    ? requireNonNull(staging).slice(slot * slotCount, count)
                    : transfer.data.slice(position, count);
            Request request = requests[slot];
            if (outbound) {
                Elements.copy(transfer.data, position, wire, 0, transfer.isStaged() ? count : 0);
                communicator
                        .initiator()
                        .send(request, transfer.rank, Tags.BULK, wire.buffer(), wire.offset(0), wire.bytes());
            } else {
                communicator
                        .initiator()
                        .receive(request, transfer.rank, Tags.BULK, 0, wire.buffer(), wire.offset(0), wire.bytes());
            }
            window.add(new Chunk(transfer, position, wire));
        }
    }
}
