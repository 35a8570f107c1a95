package org.fabric.core.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.core.async.schedule.Operation;
import org.junit.jupiter.api.Test;

class CompletionRouterTest {
    private final List<Integer> holds = new ArrayList<>();
    private int acquisitions;

    @SuppressWarnings("serial")
    private final ReentrantLock lock = new ReentrantLock() {
        @Override
        public void lock() {
            acquisitions++;
            super.lock();
        }
    };

    private final CompletionHandler noteHolds = completion -> holds.add(lock.getHoldCount());
    private final CompletionRouter router = new CompletionRouter(lock, noteHolds);

    @Test
    void operationsEndUnderTheLockAndAllElseOutsideIt() {
        for (Object context :
                List.of(operation(noteHolds), operation(noteHolds), noteHolds, operation(noteHolds), "fault")) {
            router.onCompletion(failedWith(context));
        }
        assertThat(holds).containsExactly(1, 1, 0, 1, 0);
        assertThat(acquisitions).isEqualTo(2);
    }

    @Test
    void aRunThatHasThrownStillEnds() {
        Completion completion = failedWith(operation(ignored -> {
            throw new IllegalStateException("broken");
        }));
        assertThatThrownBy(() -> router.onCompletion(completion)).hasMessage("broken");
        router.endRun();
        assertThat(lock.isLocked()).isFalse();
    }

    private static Completion failedWith(Object context) {
        return (Completion) Proxy.newProxyInstance(
                Completion.class.getClassLoader(),
                new Class<?>[] {Completion.class},
                (proxy, method, arguments) -> method.getName().equals("failed") ? true : context);
    }

    private static Operation<Void> operation(CompletionHandler handler) {
        return new Operation<>(null, null, 0) {
            @Override
            public void onCompletion(Completion completion) {
                handler.onCompletion(completion);
            }

            @Override
            protected boolean start() {
                return true;
            }

            @Override
            protected void abort(RuntimeException failure) {}

            @Override
            protected boolean withdraw() {
                return false;
            }
        };
    }
}
