package org.fabric.group.transport;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.fabric.api.ClosedException;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/** Waits for the operations of one group, on a thread or with a future. The group's failure ends every wait. */
public final class Waiter {
    /** How long the other side of a transfer gets to end it, once the group has failed. */
    private static final Duration SETTLING = Duration.ofSeconds(5);

    private final Communicator communicator;
    private final Transport transport;
    private final Progress progress;
    private final Backlog backlog;

    /** The requests whose futures are incomplete, each with what completes it. */
    private final Map<Request, Runnable> promised = new ConcurrentHashMap<>();

    /** The requests for which a thread has waited more than one turn. */
    private final Set<Request> overdue = ConcurrentHashMap.newKeySet();

    Waiter(Communicator communicator, Transport transport, Backlog backlog) {
        this.communicator = communicator;
        this.transport = transport;
        this.backlog = backlog;
        progress = transport.progress;
    }

    /** Waits for a request to succeed. If this throws, the request may be pending still; see {@link #abandon}. */
    public void await(Request request) {
        if (!request.hasEnded()) {
            takeTurn(request, Waiter::isSettled, Progress.TICK);
            if (!request.hasEnded()) {
                awaitLong(request, request);
            }
        }
        conclude(request);
    }

    /** Waits until one of two requests has ended, well or not. */
    public void awaitEither(Request one, Request other) {
        takeTurn(one, first -> isSettled(first) || other.hasEnded(), Progress.TICK);
        if (!one.hasEnded() && !other.hasEnded()) {
            awaitLong(one, other);
        }
    }

    /** Drives progress for one batch of completions, or for at most this long. */
    public void pause(Duration timeout) {
        communicator.check();
        takeTurn(communicator, Communicator::hasFailed, timeout);
    }

    /**
     * Starts an operation that no thread waits for.
     *
     * @param outcome gives the future's value. The {@link Completer} runs it once {@link #await} would not wait.
     */
    public <T> CompletableFuture<T> promise(Consumer<Request> starter, Function<Request, T> outcome) {
        CompletableFuture<T> future = new CompletableFuture<>();
        Request request = new Request(communicator, ended -> {
            backlog.onEnd(ended);
            redeem(ended);
        });
        try {
            starter.accept(request);
        } catch (FabricException e) {
            return CompletableFuture.failedFuture(e);
        }
        promised.put(request, () -> Futures.complete(future, () -> outcome.apply(request)));
        if (isSettled(request)) {
            redeem(request);
        }
        progress.summon();
        return future;
    }

    /**
     * Ends the requests that the group's failure has left pending, so that their memory is the caller's again. The
     * other ranks drop what this one still sends. One that is paused cannot, and is evicted.
     */
    public void abandon(List<Request> requests) {
        boolean interrupted = Thread.interrupted();
        long start = System.nanoTime();
        try {
            requests.stream()
                    .filter(request ->
                            !request.hasEnded() && !transport.endpoint().cancel(request))
                    .mapToInt(Request::peer)
                    .filter(rank -> rank != Request.ANY)
                    .distinct()
                    .forEach(communicator::tellOfFailure);
            for (Request request : requests) {
                while (!request.hasEnded() && System.nanoTime() - start < SETTLING.toNanos()) {
                    progress.takeTurn(request, Request::hasEnded, Progress.TICK);
                }
                if (!request.hasEnded() && request.peer() != Request.ANY) {
                    transport.stack.peers().evict(communicator.peer(request.peer()));
                }
            }
        } catch (InterruptedException e) {
            interrupted = true;
        } catch (ClosedException e) {
            // Closing the endpoint has ended them.
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    /** Has every waiting thread and future find that the group has failed. */
    void wakeAll() {
        progress.wake();
        promised.keySet().forEach(this::redeem);
    }

    int pendingFutures() {
        return promised.size();
    }

    /** Returns the ranks that futures or long waits depend on. {@link Request#ANY} may be among them. */
    IntStream awaitedRanks() {
        return Stream.concat(overdue.stream(), promised.keySet().stream())
                .filter(request -> !request.hasEnded())
                .mapToInt(Request::peer)
                .distinct();
    }

    private void awaitLong(Request one, Request other) {
        Predicate<Request> needless = first -> isSettled(first) || other.hasEnded();
        overdue.add(one);
        overdue.add(other);
        try {
            while (!one.hasEnded() && !other.hasEnded()) {
                communicator.check();
                takeTurn(one, needless, Progress.TICK);
            }
        } finally {
            overdue.remove(one);
            overdue.remove(other);
        }
    }

    /** Throws unless a request that has ended can be trusted. A failed group's messages may have gone astray. */
    private void conclude(Request request) {
        communicator.check();
        FabricException error = request.error();
        if (error == null) {
            return;
        }
        int rank = request.peer();
        if (rank == Request.ANY || !isPeerFailure(error.code(), rank)) {
            throw new FabricException(error.code(), error.getMessage());
        }
        while (true) {
            transport.detector.suspect(communicator.members().jobRank(rank), error.getMessage());
            pause(Progress.TICK);
        }
    }

    private boolean isPeerFailure(ErrorCode code, int rank) {
        return switch (code) {
            case PEER_GONE -> true;
            case TRUNCATED, NO_MEMORY, NO_SPACE, TOO_MANY_FILES -> false;
            default -> communicator.peer(rank).hasFailed();
        };
    }

    private <T> void takeTurn(T subject, Predicate<T> needless, Duration timeout) {
        try {
            progress.takeTurn(subject, needless, timeout);
        } catch (InterruptedException e) {
            throw communicator.interrupted();
        }
    }

    private void redeem(Request request) {
        Runnable completer = promised.remove(request);
        if (completer != null) {
            transport.completer().execute(completer);
        }
    }

    private static boolean isSettled(Request request) {
        return request.hasEnded() || request.communicator.hasFailed();
    }
}
