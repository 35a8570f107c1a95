package org.fabric.itest.bench;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.fabric.util.memory.Bytes;

/**
 * Bounces a word between two processes. A hypervisor moves their cores near and far, and this tells which holds now.
 */
final class CacheLine {
    private static final int BOUNCES = 50;
    private static final long NEAR_NANOS = 130;

    private final ByteBuffer memory;
    private final boolean leads;
    private final int ours;
    private final int theirs;
    private long count;

    CacheLine(Path file, boolean leads) throws IOException {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            memory = channel.map(FileChannel.MapMode.READ_WRITE, 0, 4096);
        }
        this.leads = leads;
        ours = leads ? 0 : 256;
        theirs = 256 - ours;
    }

    /** Returns whether the cores are near. Both sides call it at the same point. */
    boolean isNear() {
        bounce(); // This one includes the wait for the other side.
        long start = System.nanoTime();
        for (int i = 0; i < BOUNCES; i++) {
            bounce();
        }
        return System.nanoTime() - start < 2 * BOUNCES * NEAR_NANOS;
    }

    private void bounce() {
        count++;
        if (leads) {
            Bytes.LONG.setRelease(memory, ours, count);
        }
        long seen;
        do {
            seen = (long) Bytes.LONG.getAcquire(memory, theirs);
        } while (seen < count);
        if (!leads) {
            Bytes.LONG.setRelease(memory, ours, count);
        }
    }
}
