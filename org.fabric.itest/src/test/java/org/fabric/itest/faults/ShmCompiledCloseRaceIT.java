package org.fabric.itest.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import javax.management.JMException;
import javax.management.ObjectName;
import org.fabric.api.Buffer;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.Peer;
import org.fabric.itest.support.ChildJvm;
import org.fabric.itest.support.Parent;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * One thread closes a buffer while another uses it, in code from the optimizing compiler, C2. Only that compiler moves
 * a check out of a loop or past an access. The user must see the right bytes and then a {@link ClosedException}, and
 * must not touch the buffer that is allocated next.
 */
class ShmCompiledCloseRaceIT {
    private static final int SIZE = 256 << 10;
    private static final int MESSAGE = 1024;
    private static final int ROUNDS = Soak.count(100, 20_000);
    private static final int MOST_ATTEMPTS = 20;
    private static final byte FILL = 0x5A;
    private static final long WORD = 0x0101_0101_0101_0101L * FILL;

    @RegisterExtension
    final Stage stage = new Stage();

    /** Each names a method of {@link User}. */
    enum Use {
        READ,
        WRITE,
        COPY,
        INJECT
    }

    @Test
    void theUserSeesItsDataOrAnError() throws Exception {
        Entry entry = Entry.shm();
        Script script = () -> {
            Station station = entry.open();
            for (Use use : Use.values()) {
                raceWhileCompiled(new User(station, use));
            }
            Parent.send("survived");
        };
        ChildJvm child = script.start(stage.child()
                .options(
                        "-XX:TieredStopAtLevel=4",
                        "-XX:CompileCommand=quiet",
                        "-XX:CompileCommand=BackgroundCompilation," + User.class.getName() + "::*,false",
                        // Each use then has machine code of its own, which the JVM lists.
                        "-XX:CompileCommand=dontinline," + User.class.getName() + "::*"));

        // The test's own time limit applies.
        assertThat(child.receive(Duration.ofDays(1))).isEqualTo("survived");
    }

    /** The first closes send compiled code back to the interpreter, so only rounds that one compilation outlasts count. */
    private static void raceWhileCompiled(User user) throws Exception {
        Random random = Soak.random();
        for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
            user.warmUp();
            List<String> before = compilationsByC2(user.use);
            for (int round = 0; round < ROUNDS; round++) {
                race(user, random);
            }
            if (!before.isEmpty() && compilationsByC2(user.use).containsAll(before)) {
                return;
            }
        }
        throw new AssertionError("no compilation of " + user.use + " by C2 lasted through the races");
    }

    private static void race(User user, Random random) throws Exception {
        Buffer buffer = user.filledBuffer();
        CountDownLatch started = new CountDownLatch(1);
        Task<Void> task = Task.run("user", () -> {
            started.countDown();
            user.useUntilClosed(buffer);
        });
        started.await();
        Soak.spin(Soak.upTo(Duration.ofNanos(200_000), random).toNanos());
        buffer.close();
        try (Buffer successor = user.station.domain.buffers().allocate(SIZE)) {
            task.join();
            byte[] contents = new byte[SIZE];
            successor.get(0, contents);
            assertThat(Arrays.mismatch(contents, new byte[SIZE]))
                    .as("the first byte of the successor that was written")
                    .isEqualTo(-1);
        }
    }

    /** Returns the JVM's lines about the method's machine code that is of tier 4 and in use. */
    private static List<String> compilationsByC2(Use use) throws JMException {
        String method = User.class.getName() + "." + use.name().toLowerCase(Locale.ROOT) + "(";
        String codeList = (String) ManagementFactory.getPlatformMBeanServer()
                .invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"), "compilerCodelist", null, null);
        return codeList.lines()
                .filter(line -> line.matches("\\d+ 4 0 .*") && line.contains(method))
                .toList();
    }

    private static final class User {
        final Station station;
        final Use use;

        private final Peer self;
        private final byte[] filled = new byte[SIZE];
        private final byte[] seen = new byte[SIZE];
        private final Buffer inbox;

        User(Station station, Use use) {
            this.station = station;
            this.use = use;
            self = station.peers.insert(station.endpoint.address());
            inbox = station.domain.buffers().wrap(seen);
            Arrays.fill(filled, FILL);
        }

        Buffer filledBuffer() {
            Buffer buffer = station.domain.buffers().allocate(SIZE);
            buffer.put(0, filled);
            return buffer;
        }

        /** Makes so many calls that the whole method is compiled, and not only its loop. */
        void warmUp() {
            try (Buffer buffer = filledBuffer()) {
                for (int call = 0; call < 20_000; call++) {
                    useOnce(buffer, MESSAGE);
                }
            }
        }

        void useUntilClosed(Buffer buffer) {
            try {
                while (true) {
                    useOnce(buffer, SIZE);
                }
            } catch (ClosedException expected) {
                assertThat(expected).hasMessageContaining("buffer");
            }
        }

        private void useOnce(Buffer buffer, int length) {
            boolean intact = switch (use) {
                case READ -> read(buffer, length);
                case WRITE -> write(buffer, length);
                case COPY -> copy(buffer, length);
                case INJECT -> inject(buffer);
            };
            if (!intact) {
                throw new AssertionError(use + " gave bytes that the buffer never held");
            }
        }

        private boolean read(Buffer buffer, int length) {
            for (int offset = 0; offset < length; offset += Long.BYTES) {
                if (buffer.getLong(offset) != WORD) {
                    return false;
                }
            }
            return true;
        }

        private boolean write(Buffer buffer, int length) {
            for (int offset = 0; offset < length; offset += Long.BYTES) {
                buffer.putLong(offset, WORD);
            }
            return buffer.getLong(0) == WORD;
        }

        private boolean copy(Buffer buffer, int length) {
            buffer.put(0, filled, 0, length);
            buffer.get(0, seen, 0, length);
            return Arrays.equals(seen, 0, length, filled, 0, length);
        }

        private boolean inject(Buffer buffer) {
            boolean accepted = station.endpoint.injectTagged(self, 1, buffer, 0, MESSAGE);
            if (!accepted) {
                return station.queue.poll(Completion::throwIfFailed) == 0;
            }
            Arrays.fill(seen, 0, MESSAGE, (byte) 0);
            return station.endpoint.receiveTagged(1, inbox, 0, MESSAGE, null)
                    && awaitReceive()
                    && Arrays.equals(seen, 0, MESSAGE, filled, 0, MESSAGE);
        }

        private boolean awaitReceive() {
            try {
                return station.queue.await(Completion::throwIfFailed, Station.PATIENCE) == 1;
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }
    }
}
