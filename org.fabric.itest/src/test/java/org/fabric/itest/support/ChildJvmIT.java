package org.fabric.itest.support;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ChildJvmIT {
    @RegisterExtension
    final Children children = new Children();

    @Test
    void failureCarriesStatusAndOutput() throws Exception {
        ChildJvm child = children.running(Echo.class).property("greeting", "hi").start();
        assertEquals("hi", child.ask("greeting"));

        String message =
                assertThrows(AssertionError.class, () -> child.ask("fail")).getMessage();
        assertTrue(message.contains("status 1") && message.contains("told to fail"), message);
    }

    @Test
    void signalsReachTheJvmBehindAPrefixThatForks() throws Exception {
        ChildJvm child = children.running(Echo.class)
                .prefix("sh", "-c", "\"$@\"; exit", "sh")
                .start();
        assertEquals(Long.toString(child.pid()), child.ask("pid"));

        child.pause();
        child.send("java.version");
        assertEquals(Optional.empty(), child.poll(Duration.ofMillis(100)));
        child.resume();
        child.expect(System.getProperty("java.version"));

        child.pause();
        child.kill();
        assertFalse(isRunning(child.pid()));
    }

    @Test
    void pausedChildEndsWhenItsParentIsKilled() throws Exception {
        ChildJvm child = children.running(Echo.class).start();
        long grandchild = Long.parseLong(child.ask("spawn"));
        assertTrue(isRunning(grandchild));

        child.kill();
        while (isRunning(grandchild)) {
            Thread.sleep(10);
        }
    }

    /** An orphan may stay a zombie for good in a container. */
    private static boolean isRunning(long pid) {
        try {
            return !Files.readString(Path.of("/proc/" + pid + "/stat")).contains(") Z ");
        } catch (IOException gone) {
            return false;
        }
    }

    static final class Echo {
        public static void main(String[] arguments) throws Exception {
            while (true) {
                String line = Parent.receive();
                switch (line) {
                    case "fail" -> throw new IllegalStateException("told to fail");
                    case "pid" ->
                        Parent.send(Long.toString(ProcessHandle.current().pid()));
                    case "spawn" -> {
                        ChildJvm child = ChildJvm.running(Echo.class).start();
                        child.pause();
                        Parent.send(Long.toString(child.pid()));
                    }
                    default -> Parent.send(System.getProperty(line));
                }
            }
        }
    }
}
