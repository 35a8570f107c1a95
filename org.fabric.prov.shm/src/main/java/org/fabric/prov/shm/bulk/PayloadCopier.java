package org.fabric.prov.shm.bulk;

import org.fabric.prov.shm.ring.BounceBuffer;
import org.fabric.prov.shm.ring.SealedMapping;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.prov.shm.ring.Statistic;
import org.fabric.prov.shm.ring.Statistics;
import org.fabric.util.libc.Pages;
import org.fabric.util.memory.UserMemory;

/**
 * Copies long payloads from the application's memory into a ring or its bounce buffer. The JDK's copy fetches each line before it
 * overwrites it, and on many processors libc's does not. Memory that libc {@linkplain UserMemory#addressForLibc may not copy} goes
 * to it through a <i>stage</i>, which stays in this core's cache.
 */
public final class PayloadCopier {
    private final SealedMapping segment;
    private final BounceBuffer bounce;
    private final int stage;
    private final Statistics statistics;

    public PayloadCopier(Segment segment, Segment.Ring ring, Statistics statistics) {
        this.segment = segment.mapping();
        this.statistics = statistics;
        bounce = segment.bounceBuffer(ring);
        stage = Segment.stage(ring);
    }

    BounceBuffer bounceBuffer() {
        return bounce;
    }

    void toRing(boolean byLibc, UserMemory from, long position, int index, int length) {
        copy(byLibc, from, position, segment, index, length);
    }

    /** Returns the payload's index. A copy that throws takes no room, as it takes none of the ring. */
    int toBounceBuffer(boolean byLibc, UserMemory from, long position, int length) {
        int index = bounce.claim(length);
        copy(byLibc, from, position, bounce.mapping(), index, length);
        bounce.filled(index, length);
        statistics.add(Statistic.COPIES_BOUNCED, 1);
        return index;
    }

    private void copy(boolean byLibc, UserMemory from, long position, SealedMapping to, int index, int length) {
        if (!byLibc) {
            from.copyTo(position, to.bytes(), index, length);
            return;
        }
        long address = from.addressForLibc(position, length, false);
        if (address != 0) {
            Pages.copy(address, to.address(index, length), length, from);
            statistics.add(Statistic.COPIES_LIBC, 1);
        } else {
            for (int done = 0; done < length; done += Segment.STAGE_SIZE) {
                int part = Math.min(length - done, Segment.STAGE_SIZE);
                from.copyTo(position + done, segment.bytes(), stage, part);
                Pages.copy(segment.address(stage, part), to.address(index + done, part), part, segment);
            }
            statistics.add(Statistic.COPIES_STAGED, 1);
        }
    }
}
