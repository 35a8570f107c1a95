package org.fabric.shell.bench;

import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/**
 * Bounces a word between two processes, with no library in the way. A hypervisor moves virtual cores near and far,
 * which changes every figure, and this tells how far apart they are now.
 */
public final class CacheLine {
    private static final VarHandle WORD = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

    /** The fastest of these counts: the first includes the wait for the other side, and any may be interrupted. */
    private static final int TRIES = 4;

    private final ByteBuffer memory;
    private final long turn;
    private long count;
    private volatile boolean abandoned;

    /** Maps a file that both sides share, and that is empty at first. */
    public CacheLine(Path file, boolean leads) throws IOException {
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            memory = channel.map(FileChannel.MapMode.READ_WRITE, 0, Long.BYTES);
        }
        turn = leads ? 0 : 1;
    }

    /** Returns the nanoseconds of one crossing. Both sides call it at the same point. */
    public double crossing(int bounces) {
        long best = Long.MAX_VALUE;
        for (int i = 0; i < TRIES; i++) {
            long start = System.nanoTime();
            for (int j = 0; j < bounces; j++) {
                bounce();
            }
            best = Math.min(best, System.nanoTime() - start);
        }
        return best / (2.0 * bounces);
    }

    /** Makes {@link #crossing} throw, from any thread, as the other side has gone. */
    void abandon() {
        abandoned = true;
    }

    private void bounce() {
        long mine = count + turn;
        while ((long) WORD.getAcquire(memory, 0) != mine) {
            if (abandoned) {
                throw new FabricException(ErrorCode.CANCELED, "the other side of the probe has gone");
            }
        }
        WORD.setRelease(memory, 0, mine + 1);
        count += 2;
    }
}
