package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.Peer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** With many receives pending, a message out of order moves only those that it passes over. */
class DeepWindowTest {
    private static final int WINDOW = 20_000;

    private final ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private final CompletionHandler handler = Completion::throwIfFailed;
    private Station station;
    private Peer self;
    private Buffer buffer;
    private long posted;
    private long sent;

    @Test
    void aSwappedPairDoesNotRebuildTheRing(@TempDir Path directory) {
        try (Station opened = Station.on(directory)) {
            station = opened;
            self = station.insert(station);
            buffer = station.direct(new byte[Long.BYTES]);
            while (posted < WINDOW) {
                post();
            }
            sendInOrder(2 * WINDOW);

            long before = threads.getCurrentThreadAllocatedBytes();
            send(sent + 1);
            send(sent);
            sent += 2;
            sendInOrder(WINDOW);
            assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(WINDOW);
        }
    }

    private void sendInOrder(int count) {
        for (int i = 0; i < count; i++) {
            send(sent++);
        }
    }

    /** Each receive that ends is replaced. Assertions would allocate. */
    private void send(long tag) {
        while (!station.endpoint.injectTagged(self, tag, buffer, 0, Long.BYTES)) {
            station.queue.poll(handler);
        }
        int ended;
        do {
            ended = station.queue.poll(handler);
        } while (ended == 0);
        post();
    }

    private void post() {
        if (!station.endpoint.receiveTagged(posted++, buffer, 0, Long.BYTES, null)) {
            throw new AssertionError("a receive was refused");
        }
    }
}
