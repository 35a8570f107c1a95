package org.fabric.itest.support;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Kills a test's children when it ends, even by its time limit, and prints their output if it failed.
 *
 * <pre>{@code
 * @RegisterExtension final Children children = new Children();
 *
 * ChildJvm echo = children.running(Echo.class).property("FI_LINGER_MS", 0).start();
 * }</pre>
 */
public final class Children implements AfterEachCallback {
    private final Queue<ChildJvm> started = new ConcurrentLinkedQueue<>();

    /** As {@link ChildJvm#running}. */
    public ChildJvm.Builder running(Class<?> main) {
        return new ChildJvm.Builder(main, started::add);
    }

    @Override
    public void afterEach(ExtensionContext context) {
        for (ChildJvm child = started.poll(); child != null; child = started.poll()) {
            child.close();
            if (context.getExecutionException().isPresent() && !child.output().isEmpty()) {
                System.err.println("Output of " + child + ":\n" + child.output());
            }
        }
    }
}
