package org.fabric.core.async.transmit;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a transmit does: one call on the endpoint, and the result that follows its success.
 *
 * @param <T> the result
 */
@FunctionalInterface
public interface Work<T extends @Nullable Object> {
    /** Makes the call with this context, and returns whether the endpoint has accepted it. */
    boolean start(Object context);

    /** Returns the result, once the operation has succeeded. By default there is none. */
    default @Nullable T result() {
        return null;
    }

    /** Returns work that makes a call, and then has a result. */
    static <T> Work<T> withResult(Work<?> call, Supplier<T> result) {
        return new Work<>() {
            @Override
            public boolean start(Object context) {
                return call.start(context);
            }

            @Override
            public T result() {
                return result.get();
            }
        };
    }
}
