package org.fabric.group;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Comparator;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.fabric.api.Buffers;
import org.fabric.api.Capability;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.group.bootstrap.Bootstrap;
import org.fabric.group.collective.Call;
import org.fabric.group.join.Wireup;
import org.fabric.group.transport.Communicator;
import org.fabric.group.transport.Transport;
import org.jspecify.annotations.Nullable;

/**
 * One rank's view of a group of processes, which are numbered from 0. This is a whole program for {@code mpirun},
 * {@code srun} or {@code fabric fi_run}:
 *
 * <pre>{@code
 * try (Group world = Group.join()) {
 *     double[] sum = {world.rank()};
 *     world.allReduce(sum, Reduction.SUM);
 * }
 * }</pre>
 *
 * <h2>Collectives</h2>
 *
 * Every rank must call a group's <i>collectives</i> in the same order, and none returns before all have called it. Where
 * a range has a <i>block</i> for each rank, the blocks are in the order of the ranks, without gaps. They are equally
 * long unless the call takes counts. Two ranges of one call must not overlap, except as its description says.
 *
 * <p>A floating-point result has the same bits at every rank. The order of a reduction depends on the call's
 * arguments and on which ranks share a host, but never on timing. So it is also the same in every run, but for a NaN's bits.
 *
 * <h2>Failures</h2>
 *
 * Each is a {@link FabricException}.
 *
 * <ul>
 *   <li>A wrong argument is thrown at its rank alone, and the call has no effect.
 *   <li>If ranks call different collectives, or differ in a count, type, reduction or root, all of them get
 *       {@link ErrorCode#INVALID_ARGUMENT}. No data has changed, and the group can go on.
 *   <li>If a rank dies, or leaves while another waits for it, the groups that have it <i>fail</i>: their pending and later
 *       operations throw {@link ErrorCode#PEER_GONE}, which names the rank. Other groups go on. A group also fails if a
 *       thread is interrupted in one of its operations, or if a rank cannot do its part of a collective.
 * </ul>
 *
 * <h2>Threads</h2>
 *
 * Any thread may call anything. Threads that run collectives at the same time need a {@link #duplicate()} each, since
 * their order would otherwise differ from rank to rank.
 */
public final class Group implements AutoCloseable {
    /** As the source of a receive, accepts a message from any rank. */
    public static final int ANY_SOURCE = -1;

    /** As the tag of a receive, accepts a message with any tag. */
    public static final int ANY_TAG = -1;

    private final Communicator communicator;
    private final Sequencer sequencer;
    private final Plans plans;
    private final Messages messages;
    private final AsyncGroup async;

    /** The open sub-groups of the job's group. They all have this set. */
    private final Set<Group> family;

    private final Set<SymmetricHeap> heaps = ConcurrentHashMap.newKeySet();

    private Group(Communicator communicator, Set<Group> family) {
        this.communicator = communicator;
        this.family = family;
        sequencer = new Sequencer(communicator);
        plans = new Plans(communicator.members(), info().caps().contains(Capability.HMEM));
        messages = new Messages(communicator);
        async = new AsyncGroup(sequencer, plans, messages);
    }

    /**
     * Joins the job that this process is a rank of, as {@link Bootstrap#detect()} finds it, and returns the group of all
     * its ranks. Without a launcher, that is this process alone. In OSGi, give the registry to a {@link #builder()}.
     *
     * @throws FabricException if the ranks do not all come in time, or have no provider in common
     */
    public static Group join() {
        return builder().join();
    }

    /** Returns a builder, to join with other choices than {@link #join()} makes. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns this rank's number. */
    public int rank() {
        return communicator.members().self();
    }

    /** Returns the number of ranks. */
    public int size() {
        return communicator.members().size();
    }

    /** Returns the entry of this rank's endpoint, which names the provider that the ranks have agreed on. */
    public Info info() {
        return communicator.transport().endpoint().info();
    }

    /** Returns the source of buffers. They outlive the group. */
    public Buffers buffers() {
        return communicator.transport().domain().buffers();
    }

    /** Returns this group's operations with futures. */
    public AsyncGroup async() {
        return async;
    }

    /** Returns once every rank has called it. */
    public void barrier() {
        sequencer.run(plans.barrier());
    }

    /** Copies the root's data to every other rank's. */
    public void broadcast(Data data, int root) {
        sequencer.run(plans.broadcast(data, root));
    }

    /**
     * Combines the ranks' data, index by index, into the root's result.
     *
     * @param result may be {@code send} itself; only the root needs one
     */
    public void reduce(Data send, @Nullable Data result, Reduction reduction, int root) {
        sequencer.run(plans.reduce(send, result, reduction, root));
    }

    /** Combines the ranks' data, index by index, and replaces it by the result. */
    public void allReduce(Data data, Reduction reduction) {
        sequencer.run(plans.allReduce(data, data, reduction));
    }

    /** Reduces an array in place, as {@link #allReduce(Data, Reduction)} does. */
    public void allReduce(double[] data, Reduction reduction) {
        allReduce(Data.of(data), reduction);
    }

    /** Reduces an array in place, as {@link #allReduce(Data, Reduction)} does. */
    public void allReduce(float[] data, Reduction reduction) {
        allReduce(Data.of(data), reduction);
    }

    /** Reduces an array in place, as {@link #allReduce(Data, Reduction)} does. */
    public void allReduce(long[] data, Reduction reduction) {
        allReduce(Data.of(data), reduction);
    }

    /** Reduces an array in place, as {@link #allReduce(Data, Reduction)} does. */
    public void allReduce(int[] data, Reduction reduction) {
        allReduce(Data.of(data), reduction);
    }

    /** Combines the ranks' data, index by index, into every rank's result. */
    public void allReduce(Data send, Data result, Reduction reduction) {
        sequencer.run(plans.allReduce(send, result, reduction));
    }

    /**
     * Combines the ranks' data, index by index, and gives each rank one block of the outcome.
     *
     * @param result may be this rank's own block of {@code send}
     */
    public void reduceScatter(Data send, Data result, Reduction reduction) {
        sequencer.run(plans.reduceScatter(send, null, result, reduction));
    }

    /** Reduces and scatters blocks of varying counts, which every rank gives. */
    public void reduceScatter(Data send, long[] counts, Data result, Reduction reduction) {
        sequencer.run(plans.reduceScatter(send, requireNonNull(counts), result, reduction));
    }

    /**
     * Copies each rank's data into its block of the root's {@code all}.
     *
     * @param send at the root, it may be the root's own block of {@code all}
     * @param all only the root needs it
     */
    public void gather(Data send, @Nullable Data all, int root) {
        sequencer.run(plans.gather(send, all, null, false, root));
    }

    /** Gathers blocks of varying counts, which only the root needs to give. */
    public void gather(Data send, @Nullable Data all, long @Nullable [] counts, int root) {
        sequencer.run(plans.gather(send, all, counts, true, root));
    }

    /** Fills in the other ranks' blocks of {@code all}, in which this rank has put its own. */
    public void allGather(Data all) {
        sequencer.run(plans.allGather(null, all, null));
    }

    /**
     * Copies each rank's data into its block of every rank's {@code all}.
     *
     * @param send may be this rank's own block of {@code all}
     */
    public void allGather(Data send, Data all) {
        sequencer.run(plans.allGather(requireNonNull(send), all, null));
    }

    /** Gathers, at every rank, blocks of varying counts, which every rank gives. */
    public void allGather(Data send, Data all, long[] counts) {
        sequencer.run(plans.allGather(requireNonNull(send), all, requireNonNull(counts)));
    }

    /**
     * Copies to each rank its block of the root's {@code all}.
     *
     * @param all only the root needs it
     * @param receive at the root, it may be the root's own block of {@code all}
     */
    public void scatter(@Nullable Data all, Data receive, int root) {
        sequencer.run(plans.scatter(all, null, false, receive, root));
    }

    /** Scatters blocks of varying counts, which only the root needs to give. */
    public void scatter(@Nullable Data all, long @Nullable [] counts, Data receive, int root) {
        sequencer.run(plans.scatter(all, counts, true, receive, root));
    }

    /**
     * Sends each rank its block of {@code send}, and fills each rank's block of {@code receive} with what that rank sends.
     *
     * @param receive may be {@code send} itself
     */
    public void allToAll(Data send, Data receive) {
        sequencer.run(plans.allToAll(send, null, receive, null));
    }

    /**
     * Exchanges blocks of varying counts.
     *
     * @param receive may be {@code send} itself, if the two lists of counts are equal
     */
    public void allToAll(Data send, long[] sendCounts, Data receive, long[] receiveCounts) {
        sequencer.run(plans.allToAll(send, requireNonNull(sendCounts), receive, requireNonNull(receiveCounts)));
    }

    /**
     * Sends a message to a rank, and returns once the data may be changed. A large message waits for its receive. The
     * messages from one rank to another match receives in the order in which they were sent.
     *
     * @param tag any number from 0
     */
    public void send(int rank, int tag, Data data) {
        messages.send(rank, tag, data).run();
    }

    /**
     * Waits for a message, and puts it at the start of the data. The sender's type of element is not checked.
     *
     * @param source a rank, or {@link #ANY_SOURCE}
     * @param tag a tag, or {@link #ANY_TAG}
     * @throws FabricException {@link ErrorCode#TRUNCATED} if the message is longer than the data
     */
    public Status receive(int source, int tag, Data data) {
        return Messages.status(messages.receive(source, tag, data).run(), data);
    }

    /** Sends and receives at the same time, so that ranks which all send first cannot wait for each other. */
    public Status sendReceive(int rank, Data send, int source, Data receive, int tag) {
        return messages.sendReceive(rank, send, source, receive, tag);
    }

    /**
     * Divides the group, and returns the sub-group of the ranks that gave this rank's color. It is a collective.
     *
     * @param key orders the ranks of a sub-group; those with equal keys keep their order
     */
    public Group split(int color, int key) {
        Communicator child = communicator.transport().newCommunicator();
        try {
            long[] all = sequencer.survey(Call.SPLIT, color, key, child.context());
            int[] ranks = IntStream.range(0, size())
                    .filter(rank -> all[3 * rank] == color)
                    .boxed()
                    .sorted(Comparator.comparingLong(rank -> all[3 * rank + 1]))
                    .mapToInt(Integer::intValue)
                    .toArray();
            child.bind(communicator.members().subset(ranks, rank -> (int) all[3 * rank + 2]));
            Group group = new Group(child, family);
            family.add(group);
            return group;
        } catch (RuntimeException | Error e) {
            child.close();
            throw e;
        }
    }

    /** Returns the sub-group of the ranks on this rank's host. It is a collective. */
    public Group splitByHost() {
        return split(communicator.host(rank()), 0);
    }

    /** Returns a group of the same ranks, whose collectives and messages are apart from this one's. It is a collective. */
    public Group duplicate() {
        return split(0, 0);
    }

    /**
     * Allocates so many zeroed bytes at every rank, which all ranks can then reach. It is a collective.
     *
     * @throws FabricException at every rank, if one has no room or the sizes differ
     */
    public SymmetricHeap allocateHeap(long bytes) {
        SymmetricHeap heap = SymmetricHeap.allocate(communicator, sequencer, bytes, heaps::remove);
        heaps.add(heap);
        return heap;
    }

    /**
     * Leaves the group, frees its heaps, and fails its pending operations. It does not wait for the other ranks. Closing
     * the group that was joined closes its sub-groups too. To the others, a rank that ends without it has died.
     */
    @Override
    public void close() {
        family.remove(this);
        communicator.close();
        sequencer.close();
        heaps.forEach(SymmetricHeap::close);
        if (communicator.context() == 0) {
            family.forEach(Group::close);
            communicator.transport().close();
        }
    }

    @Override
    public String toString() {
        return "rank " + rank() + " of " + size();
    }

    /** The choices of joining. */
    public static final class Builder {
        private @Nullable FabricRegistry registry;
        private @Nullable Bootstrap bootstrap;
        private Hints hints = Hints.any();
        private Duration timeout = Duration.ofMinutes(5);

        private Builder() {}

        /** Sets where the providers come from. By default that is {@link FabricRegistry#load()}. */
        public Builder registry(FabricRegistry value) {
            registry = requireNonNull(value);
            return this;
        }

        /** Sets how the ranks find each other. By default that is {@link Bootstrap#detect()}. Joining closes it. */
        public Builder bootstrap(Bootstrap value) {
            bootstrap = requireNonNull(value);
            return this;
        }

        /** Narrows this rank's choice of entries, as to one provider or device. The group adds what it needs. */
        public Builder hints(Hints value) {
            hints = requireNonNull(value);
            return this;
        }

        /** Sets how long to wait for the other ranks to join. By default that is five minutes. */
        public Builder timeout(Duration value) {
            if (value.isNegative() || value.isZero()) {
                throw FabricException.invalid("the time limit of joining must be positive, not %s", value);
            }
            timeout = value;
            return this;
        }

        /** Joins, as {@link Group#join()} does. */
        public Group join() {
            try (Bootstrap ranks = bootstrap == null ? Bootstrap.detect() : bootstrap) {
                Transport transport =
                        Wireup.run(ranks, registry == null ? FabricRegistry.load() : registry, hints, timeout);
                try {
                    Group world = new Group(transport.start(), ConcurrentHashMap.newKeySet());
                    // No rank can leave before its watcher is ready to tell that from a death.
                    world.barrier();
                    return world;
                } catch (RuntimeException | Error e) {
                    transport.close();
                    throw e;
                }
            }
        }
    }
}
