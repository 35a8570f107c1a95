package org.fabric.core.async.progress;

import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An intrusive list of requests, which adds and removes in constant time and allocates nothing. A request is in at most
 * one list at a time.
 *
 * @param <R> the kind of request
 */
public final class RequestList<R extends Request<?>> {
    private @Nullable Request<?> first;
    private @Nullable Request<?> last;

    public boolean isEmpty() {
        return first == null;
    }

    /** Returns the oldest, or null. */
    public @Nullable R first() {
        return cast(first);
    }

    public void addLast(R request) {
        Request<?> before = last;
        request.previous = before;
        if (before == null) {
            first = request;
        } else {
            before.next = request;
        }
        last = request;
    }

    /** Removes a request that is in this list. */
    public void remove(R request) {
        Request<?> before = request.previous;
        Request<?> after = request.next;
        if (before == null) {
            first = after;
        } else {
            before.next = after;
        }
        if (after == null) {
            last = before;
        } else {
            after.previous = before;
        }
        request.previous = null;
        request.next = null;
    }

    /** Returns the requests, oldest first. The list must not change while the stream is in use. */
    public Stream<R> stream() {
        return Stream.iterate(first(), request -> request != null, request -> cast(request.next));
    }

    /** Returns whether it holds a request that is known to be in no other list. */
    boolean holds(R request) {
        return request.previous != null || request.equals(first);
    }

    @SuppressWarnings("unchecked") // Only addLast links requests.
    private @Nullable R cast(@Nullable Request<?> request) {
        return (R) request;
    }
}
