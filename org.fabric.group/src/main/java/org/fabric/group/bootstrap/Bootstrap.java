package org.fabric.group.bootstrap;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * One rank's means to exchange a few bytes with all others while they join. Implement it to start ranks from a system
 * that is not recognized here. The bytes hold the endpoints' secrets, so they should stay within the job.
 */
@ConsumerType
public interface Bootstrap extends AutoCloseable {
    /**
     * Recognizes what has started this process. The first of these that applies is taken:
     *
     * <ol>
     *   <li>{@code fabric fi_run};
     *   <li>a launcher that offers PMI-1: MPICH's {@code mpirun}, or {@code srun --mpi=pmi2};
     *   <li>a launcher that offers PMIx: Open MPI's {@code mpirun}, or {@code srun --mpi=pmix};
     *   <li>the variables {@code RANK}, {@code WORLD_SIZE}, {@code MASTER_ADDR} and {@code MASTER_PORT}, as for {@link #tcp};
     *   <li>nothing, which makes a job of one rank.
     * </ol>
     *
     * <p>PMI-1 and PMIx serve a process once.
     *
     * @throws FabricException if a launcher has started several ranks but offers no exchange, or a variable is wrong
     */
    static Bootstrap detect() {
        return new Detection(System.getenv()).bootstrap();
    }

    /**
     * Returns a bootstrap in which rank 0 listens at a port, and the others call it until it answers. Until all ranks have
     * joined, whoever can reach that port can claim a rank. A caller whose rank is taken, or whose size differs, fails
     * alone.
     *
     * @param host the name or the address of rank 0's host. Unless it is loopback, rank 0 listens at all its addresses.
     */
    static Bootstrap tcp(int rank, int size, String host, int port) {
        return Star.of(rank, size, MeetingPoint.tcp(host, port));
    }

    /** Returns the bootstraps, by rank, of a job whose ranks are threads of this process. */
    static List<Bootstrap> threads(int size) {
        return ThreadBootstrap.create(size);
    }

    /** Returns this rank's number, from 0. */
    int rank();

    /** Returns the number of ranks. */
    int size();

    /**
     * Returns a label that is equal for the ranks that collectives should treat as one host. By default there is none, and
     * they are the ranks of one machine.
     */
    default Optional<String> host() {
        return Optional.empty();
    }

    /**
     * Waits until every rank has given a value, and returns the values by rank. It is called a few times.
     *
     * @throws FabricException {@link ErrorCode#TIMED_OUT} if a rank does not come in time
     */
    List<byte[]> allGather(byte[] value, Duration timeout);

    /** Frees what the bootstrap holds, once joining has succeeded or failed. */
    @Override
    void close();
}
