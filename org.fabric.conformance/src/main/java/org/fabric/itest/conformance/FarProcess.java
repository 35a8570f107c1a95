package org.fabric.itest.conformance;

import java.io.IOException;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Parent;

/** The child JVM that plays far sides. It serves test after test, and is replaced only when one fails. */
final class FarProcess implements AutoCloseable {
    private final ChildJvm.Builder builder;
    private ChildJvm child;

    FarProcess() {
        this(ChildJvm.running(FarProcess.class));
    }

    FarProcess(ChildJvm.Builder builder) {
        this.builder = builder;
    }

    void run(Pair.Part near, Pair.Part far) throws Exception {
        ChildJvm used = borrow();
        try {
            Line line = new Line(used::send, used::poll);
            line.send(far);
            near.playNear(line);
        } catch (Exception | AssertionError e) {
            used.close();
            System.err.print(used.output());
            throw e;
        }
        giveBack(used);
    }

    /** A test that outruns its time limit never gives its child back, so the next one does not share it. */
    private synchronized ChildJvm borrow() throws IOException, InterruptedException {
        ChildJvm idle = child == null ? Entries.awaitLoading(builder.start()) : child;
        child = null;
        return idle;
    }

    private synchronized void giveBack(ChildJvm used) {
        close();
        child = used;
    }

    @Override
    public synchronized void close() {
        if (child != null) {
            child.close();
            child = null;
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Entries.reportLoaded();
        while (Line.decode(Parent.receive()) instanceof Pair.Part part) {
            part.playFar(new Line(Parent::send, Parent::poll));
        }
    }
}
