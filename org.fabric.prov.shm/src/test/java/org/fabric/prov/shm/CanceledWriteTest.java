package org.fabric.prov.shm;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.fabric.api.Access;
import org.fabric.api.Buffer;
import org.fabric.api.Peer;
import org.fabric.api.RemoteRegion;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The target copies a large write straight from the initiator, who may change its memory once its buffer is closed. */
class CanceledWriteTest {
    private static final int SIZE = 4 << 20;
    private static final int PAGE = 4096;
    private static final int ROUNDS = 100;

    @Test
    void aWriteWhoseBufferClosesLeavesOnlyItsOwnBytes(@TempDir Path directory) {
        byte[] content = Station.randomBytes(SIZE);
        ByteBuffer own = ByteBuffer.allocateDirect(SIZE);
        Random random = new Random(1);
        AtomicBoolean over = new AtomicBoolean();
        try (Station initiator = Station.on(directory);
                Station target = Station.on(directory)) {
            Buffer memory = target.direct(content);
            RemoteRegion region = target.domain
                    .register(memory, EnumSet.of(Access.REMOTE_WRITE))
                    .remote();
            Peer peer = initiator.insert(target);
            CompletableFuture<Void> polling = CompletableFuture.runAsync(
                    () -> {
                        while (!over.get()) {
                            target.poll();
                        }
                    },
                    task -> new Thread(task).start());
            try {
                for (int round = 0; round < ROUNDS; round++) {
                    try (Buffer source = initiator.domain.buffers().wrap(own.put(0, content))) {
                        assertThat(initiator.endpoint.write(peer, source, 0, SIZE, region, 0, round))
                                .isTrue();
                        LockSupport.parkNanos(random.nextInt(200_000));
                    }
                    for (int page = SIZE - PAGE; page >= 0; page -= PAGE) {
                        own.putLong(page, 0);
                    }
                    initiator.await(round);
                    assertThat(Arrays.mismatch(Station.contentOf(memory), content))
                            .as("the first foreign byte in round %d", round)
                            .isNegative();
                }
            } finally {
                over.set(true);
                polling.join();
            }
        }
    }
}
