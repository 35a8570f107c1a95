package org.fabric.itest.faults;

import java.time.Duration;
import java.util.Optional;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;

/** The other process, reached without the fabric. */
public interface Line {
    /** The test, in a child. */
    Line PARENT = new Line() {
        @Override
        public void send(Object text) {
            Parent.send(text.toString());
        }

        @Override
        public Optional<String> poll() {
            return Parent.poll();
        }
    };

    static Line to(ChildJvm child) {
        return new Line() {
            @Override
            public void send(Object text) {
                child.send(text.toString());
            }

            @Override
            public Optional<String> poll() throws InterruptedException {
                return child.poll(Duration.ZERO);
            }
        };
    }

    void send(Object text);

    Optional<String> poll() throws InterruptedException;
}
