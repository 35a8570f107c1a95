package org.fabric.prov.tcp.stream;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.fabric.util.progress.Driver;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class HostMonitorTest {
    private static final int TIMEOUT_MILLIS = 8000;
    private static final long TIMEOUT_NANOS = TimeUnit.MILLISECONDS.toNanos(TIMEOUT_MILLIS);

    /** The clock wraps around during each test. */
    private long now = Long.MAX_VALUE - TIMEOUT_NANOS / 2;

    private final long start = now;
    private final HostMonitor monitor = new HostMonitor(TIMEOUT_MILLIS, now);
    private final StagingBuffers memory = new StagingBuffers(0);
    private final List<MemoryStream> timedOut = new ArrayList<>();

    @AfterEach
    void close() {
        memory.close();
    }

    @Test
    void anAcknowledgedWriteLeavesNoTimerAfterOneEarlyCheck() {
        MemoryStream stream = newStream();
        HostMonitor.Entry entry = writeTo(stream);
        stream.deliver(1);

        assertThat(sleepUntilIdle()).isLessThanOrEqualTo(TimeUnit.MILLISECONDS.toNanos(50));
        assertThat(entry.isWatched()).isFalse();
        assertThat(timedOut).isEmpty();
    }

    @Test
    void onlyTheSilentHostsThatAreStillWatchedTimeOutAndWithinTheLimit() {
        List<MemoryStream> silent = new ArrayList<>();
        for (int i = 0; i < 30; i++) {
            MemoryStream stream = newStream();
            HostMonitor.Entry entry = writeTo(stream);
            if (i % 3 == 0) {
                stream.deliver(1);
            } else if (i % 3 == 1) {
                entry.cancel();
            } else {
                silent.add(stream);
            }
            stream.unplug();
        }

        assertThat(sleepUntilIdle()).isBetween(TIMEOUT_NANOS * 7 / 8, TIMEOUT_NANOS);
        assertThat(timedOut).containsExactlyInAnyOrderElementsOf(silent);
    }

    @Test
    void aHostThatAnswersButHasNoRoomNeverTimesOut() {
        HostMonitor.Entry entry = writeTo(newStream());
        while (now - start < 10 * TIMEOUT_NANOS) {
            sleepOnce();
        }
        assertThat(entry.isWatched()).isTrue();
        assertThat(timedOut).isEmpty();
    }

    private MemoryStream newStream() {
        return MemoryStream.pair(1, () -> now).get(0);
    }

    private HostMonitor.Entry writeTo(MemoryStream stream) {
        HostMonitor.Entry entry = monitor.entry(stream, () -> timedOut.add(stream));
        stream.write(memory.outputAddress, 1);
        entry.watch();
        return entry;
    }

    /** Returns the time since the test began. */
    private long sleepUntilIdle() {
        while (monitor.nanosLeft(now) != Driver.FOREVER) {
            sleepOnce();
        }
        return now - start;
    }

    private void sleepOnce() {
        now += monitor.nanosLeft(now);
        monitor.tick(now);
    }
}
