package org.fabric.itest.verbs;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import org.fabric.itest.faults.Script;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Children;
import org.fabric.itest.support.Parent;
import org.fabric.itest.support.Suite;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Runs the classes named {@code *UnderShim} in one JVM that has the {@link Shim} preloaded. */
class ShimOnDevice {
    private static final int LIMIT_MINUTES = 10;

    @RegisterExtension
    final Roce roce = new Roce();

    @RegisterExtension
    final Children children = new Children();

    @Test
    @Timeout(value = LIMIT_MINUTES, unit = MINUTES)
    void faultsThatSoftRoceLacksAreHandled() throws Exception {
        Script script = () -> Parent.send(Suite.run(List.of("*UnderShim")).passed() ? "passed" : "failed");

        ChildJvm child = script.start(children.running(Script.Runner.class).environment("LD_PRELOAD", Shim.library()));

        assertThat(child.receive(Duration.ofMinutes(LIMIT_MINUTES))).isEqualTo("passed");
        System.out.print(child.output());
    }
}
