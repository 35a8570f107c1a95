package org.fabric.itest.async;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.function.UnaryOperator;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.CompletionQueue;
import org.fabric.api.EndpointStack;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.core.async.FutureEndpoint;
import org.fabric.itest.support.Entries;

/** Opens an endpoint with futures on a real stack, and lets a test reach that stack and step into its polling. */
final class StackSpy {
    private EndpointStack stack;
    private volatile Callable<?> beforeWait = () -> null;

    AsyncEndpoint open(Hints hints) {
        return FutureEndpoint.open(
                replacing(FabricRegistry.class, Entries.REGISTRY, EndpointStack.class, this::spyOn), hints);
    }

    EndpointStack stack() {
        return stack;
    }

    /** Has every thread that is about to wait on the queue run an action first. */
    void beforeEachWait(Callable<?> action) {
        beforeWait = action;
        stack.queue().signal();
    }

    /** Returns once the polling thread is held up. It carries on when the result is counted down. */
    CountDownLatch holdPolling() throws InterruptedException {
        CountDownLatch held = new CountDownLatch(1);
        CountDownLatch resume = new CountDownLatch(1);
        beforeEachWait(() -> {
            held.countDown();
            resume.await();
            return null;
        });
        held.await();
        return resume;
    }

    private EndpointStack spyOn(EndpointStack opened) {
        stack = opened;
        CompletionQueue queue = proxy(CompletionQueue.class, (proxy, method, arguments) -> {
            if (method.getName().equals("await")) {
                beforeWait.call();
            }
            return invoke(opened.queue(), method, arguments);
        });
        return replacing(EndpointStack.class, opened, CompletionQueue.class, real -> queue);
    }

    /** Returns a view of an object whose results of one type are replaced. */
    private static <T, R> T replacing(Class<T> type, T target, Class<R> resultType, UnaryOperator<R> replacement) {
        return proxy(type, (proxy, method, arguments) -> {
            Object result = invoke(target, method, arguments);
            return method.getReturnType() == resultType ? replacement.apply(resultType.cast(result)) : result;
        });
    }

    private static <T> T proxy(Class<T> type, InvocationHandler handler) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
    }

    private static Object invoke(Object target, Method method, Object[] arguments) throws Throwable {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }
}
