package org.fabric.group.transport;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.Domain;
import org.fabric.api.EndpointStack;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.RdmEndpoint;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One rank's endpoint, which all of its groups share. */
public final class Transport implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Transport.class);

    /** How long a rank that leaves waits for its notices to arrive. */
    private static final Duration FAREWELL = Duration.ofSeconds(3);

    /** A fault with one of these codes concerns one peer, whose operations report it. */
    private static final Set<ErrorCode> PEER_FAULTS =
            Set.of(ErrorCode.PEER_GONE, ErrorCode.PROTOCOL_ERROR, ErrorCode.CANCELED);

    final EndpointStack stack;
    final Roster roster;
    final Progress progress;
    final FailureDetector detector;

    private final Conditions conditions;
    private final Executor threads;
    private final Completer completer;
    private final AtomicBoolean closed = new AtomicBoolean();

    /** Takes over an endpoint. */
    public Transport(EndpointStack stack, Roster roster, Conditions conditions) {
        this.stack = stack;
        this.roster = roster;
        this.conditions = conditions;
        String name = "fabric-rank-" + roster.self();
        detector = new FailureDetector(stack.endpoint(), stack.domain().buffers(), roster);
        progress = new Progress(
                stack.queue(), this::dispatch, new Housekeeping(), conditions.crowded(), name + "-progress");
        // Idle threads end by themselves, since futures may complete after the close.
        threads = new ThreadPoolExecutor(0, Integer.MAX_VALUE, 1, TimeUnit.SECONDS, new SynchronousQueue<>(), task -> {
            Thread thread = new Thread(task, name + "-futures");
            thread.setDaemon(true);
            return thread;
        });
        completer = new Completer(threads);
    }

    /** Starts to serve the other ranks, and returns the communicator of them all, whose context is 0 everywhere. */
    public Communicator start() {
        Communicator world = newCommunicator();
        int size = roster.size();
        world.bind(new Members(roster.self(), IntStream.range(0, size).toArray(), new int[size]));
        detector.start();
        progress.start();
        return world;
    }

    /** Returns a communicator that has a context, but no members yet. */
    public Communicator newCommunicator() {
        return detector.open(context -> new Communicator(this, context));
    }

    public Domain domain() {
        return stack.domain();
    }

    public RdmEndpoint endpoint() {
        return stack.endpoint();
    }

    public Conditions conditions() {
        return conditions;
    }

    /** Gives a group's worker a thread at once. It must not queue, as the other ranks may wait for any of the groups. */
    public void startWorker(Runnable worker) {
        threads.execute(worker);
    }

    /** Returns what runs the tasks that complete futures. */
    public Executor completer() {
        return completer;
    }

    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        boolean interrupted = Thread.interrupted();
        try {
            detector.sayGoodbye();
            long start = System.nanoTime();
            while (!detector.flush() && System.nanoTime() - start < FAREWELL.toNanos()) {
                progress.takeTurn(detector, FailureDetector::flush, Progress.TICK);
            }
        } catch (InterruptedException e) {
            interrupted = true;
        } catch (ClosedException e) {
            LOG.debug("the endpoint was closed before its group", e);
        } finally {
            progress.stop();
            stack.close();
            completer.runStranded();
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void dispatch(Completion completion) {
        Object context = completion.context();
        if (context instanceof Request request) {
            request.end(completion);
        } else if (context instanceof CompletionHandler handler) {
            handler.onCompletion(completion);
        } else {
            onFault(completion);
        }
    }

    /** A rank whose endpoint is short of something may never get a message that was sent, so its groups must end. */
    private void onFault(Completion completion) {
        ErrorCode code = completion.error();
        if (code == null || PEER_FAULTS.contains(code)) {
            LOG.debug("rank {}: {}", roster.self(), completion.errorMessage());
            return;
        }
        String reason = "rank " + roster.self() + " of the job has failed: " + completion.errorMessage();
        detector.communicators().forEach(communicator -> detector.revoke(communicator, code, reason));
    }

    private final class Housekeeping implements Progress.Supervisor {
        @Override
        public void tick() {
            completer.summon();
            detector.tick();
            detector.communicators().forEach(Communicator::tick);
        }

        @Override
        public void broken(RuntimeException cause) {
            ErrorCode code = cause instanceof FabricException known ? known.code() : ErrorCode.OTHER;
            String reason = "the endpoint of rank " + roster.self() + " has stopped: " + cause.getMessage();
            detector.communicators().forEach(each -> each.fail(new FabricException(code, reason, cause)));
        }
    }
}
