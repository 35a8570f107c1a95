package org.fabric.core.async.progress;

import java.lang.ref.WeakReference;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The future of a stage. When its last caller stops waiting, or it is completed from outside, it is <i>given up</i>: it
 * no longer counts as wanting the outcome of its source. So {@code receive(...).thenApply(f).get(...)} loses no more than
 * {@code receive(...).get(...)} does. Using it again counts as using its source.
 *
 * @param <T> its result
 */
final class StageFuture<T extends @Nullable Object> extends EndpointFuture<T> {
    /** The future that it waits for, if that was unfinished. A strong reference would keep a long chain's past alive. */
    private volatile @Nullable WeakReference<EndpointFuture<?>> source;

    /** That same future, once this one is given up. Nothing else keeps a receive alive that has been withdrawn. */
    private volatile @Nullable EndpointFuture<?> givenUpSource;

    /** Whether the stage is there for its effect and has no result, so that it wants its input even if nobody waits. */
    private volatile boolean consumes;

    /** Whether it has ever been given up, even at a time when it had no source to tell. */
    private volatile boolean everGivenUp;

    StageFuture(Progress progress, @Nullable EndpointFuture<?> source) {
        super(progress);
        this.source = source == null ? null : new WeakReference<>(source);
    }

    /** Marks a stage as one that consumes its input. */
    static CompletableFuture<Void> consuming(CompletableFuture<Void> stage) {
        ((StageFuture<?>) stage).consumes = true;
        return stage;
    }

    /** Adds a composing stage, whose source then becomes the future that its function returns. */
    @SuppressWarnings("FutureReturnValueIgnored") // The stage cannot fail.
    static <T extends @Nullable Object, U extends @Nullable Object> CompletableFuture<U> composing(
            Function<? super T, ? extends CompletionStage<U>> function,
            Function<Function<T, CompletionStage<U>>, CompletableFuture<U>> compose) {
        // The function may run before or after the stage's future exists.
        CompletableFuture<CompletionStage<U>> inner = new CompletableFuture<>();
        CompletableFuture<U> stage = compose.apply(input -> {
            CompletionStage<U> next = function.apply(input);
            inner.complete(next);
            return next;
        });
        inner.thenAccept(((StageFuture<U>) stage)::follow);
        return stage;
    }

    @Override
    protected void onInterest() {
        EndpointFuture<?> origin = givenUpOrigin();
        if (origin != null) {
            origin.onInterest();
        }
    }

    @Override
    protected void onLook() {
        EndpointFuture<?> origin = givenUpOrigin();
        if (origin != null) {
            origin.onLook();
        }
    }

    @Override
    protected boolean onWaitGivenUp() {
        EndpointFuture<?> future = this;
        for (int i = 0; i < MAX_CHAIN && future instanceof StageFuture<?> stage; i++) {
            future = stage.giveUpSource();
        }
        return future == null || future instanceof StageFuture || future.onWaitGivenUp();
    }

    /** Only a completion from outside leads here, and the JDK then skips the stage's function. */
    @Override
    protected void onSettled() {
        onWaitGivenUp();
    }

    /** Tells its source if it is no longer wanted. Returns that source, or null if there is nobody to tell. */
    private synchronized @Nullable EndpointFuture<?> giveUpSource() {
        everGivenUp = true;
        WeakReference<EndpointFuture<?>> reference = source;
        EndpointFuture<?> from = reference == null ? null : reference.get();
        if (from == null || (!isSettled() && (consumes || isWatched()))) {
            return null;
        }
        if (givenUpSource == null) {
            givenUpSource = from;
            from.addGivenUp(this);
        }
        return from;
    }

    /** Returns the future at the head of the chain of given-up stages that ends in this one, if there is such a chain. */
    private @Nullable EndpointFuture<?> givenUpOrigin() {
        EndpointFuture<?> future = this;
        for (int i = 0; i < MAX_CHAIN && future instanceof StageFuture<?> stage; i++) {
            future = stage.isSettled() ? null : stage.givenUpSource;
        }
        return future instanceof StageFuture ? null : future;
    }

    private void follow(CompletionStage<T> next) {
        synchronized (this) {
            givenUpSource = null;
            source = next instanceof EndpointFuture<T> own ? new WeakReference<>(own) : null;
        }
        if (everGivenUp) {
            onWaitGivenUp();
        }
    }
}
