package org.fabric.prov.shm.bulk;

import org.fabric.prov.shm.ring.FramePayload;
import org.fabric.prov.shm.ring.SealedMapping;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.UserMemory;
import org.fabric.util.progress.Clock;

/**
 * Copies long payloads from shared memory to the application's, by the JDK's copy or by libc's. Which is faster depends on the
 * processor and on how the writer has copied, so a {@link CopyTimer} finds out.
 */
public final class PayloadReader {
    private static final int BY_LIBC = 1;

    private final CopyTimer timer;

    public PayloadReader(Clock clock) {
        timer = new CopyTimer(2, clock);
    }

    /** Copies the first bytes of a frame's payload. */
    public void copy(FramePayload from, UserMemory to, long position, int length) {
        copy(from.mapping(), from.index(), to, position, length);
    }

    void copy(SealedMapping from, int index, UserMemory to, long position, int length) {
        to.countMoved(length);
        long address = PayloadWriter.isWorthTiming(length) ? to.addressForLibc(position, length, true) : 0;
        if (address == 0) {
            to.copyFrom(position, from.bytes(), index, length);
            return;
        }
        timer.start(length);
        if (timer.way() == BY_LIBC) {
            Pages.copy(from.address(index, length), address, length, to);
        } else {
            to.copyFrom(position, from.bytes(), index, length);
        }
        timer.stop(length);
    }
}
