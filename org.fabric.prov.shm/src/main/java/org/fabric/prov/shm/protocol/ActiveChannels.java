package org.fabric.prov.shm.protocol;

import java.util.Arrays;
import org.fabric.prov.shm.ring.Doorbell;
import org.jspecify.annotations.Nullable;

/** The channels that are polled. Quiet ones are parked, so that a poll costs the same however many peers there are. */
public final class ActiveChannels {
    private static final long SWEEP_NANOS = 10_000_000;

    /** Polling this many quiet rings costs less than it would to wake them. */
    private static final int FREE_TO_POLL = 4;

    private static final int LOOKS = 64;

    private Channel[] channels = new Channel[8];
    private int count;
    private long lastSweepNanos;

    public ActiveChannels(long nanoTime) {
        lastSweepNanos = nanoTime;
    }

    void add(Channel channel) {
        channel.active = true;
        channel.workedSinceSweep = true;
        if (!channel.listed) {
            channel.listed = true;
            if (count == channels.length) {
                channels = Arrays.copyOf(channels, 2 * count);
            }
            channels[count++] = channel;
        }
    }

    public int size() {
        return count;
    }

    public int poll() {
        int work = 0;
        // Polling one channel can add or close others.
        for (int i = 0; i < count; i++) {
            Channel channel = channels[i];
            if (channel.active) {
                work += channel.poll();
            }
        }
        return work;
    }

    /** Polls until there is work, for a moment at most. Among several channels, a spin-wait hint would add 3 ns to each message. */
    public int pollAgain() {
        if (soleListener() instanceof Inbound inbound && inbound.canWatch()) {
            return inbound.watch();
        }
        int work = 0;
        for (int looks = 0; work == 0 && count > 0 && looks < LOOKS; looks += count) {
            work = poll();
        }
        return work;
    }

    /** Parks the channels that have had nothing to do for a while, and returns the work that it found in doing so. */
    public int sweep(long nanoTime) {
        if (nanoTime - lastSweepNanos < SWEEP_NANOS) {
            return 0;
        }
        lastSweepNanos = nanoTime;
        int work = count > FREE_TO_POLL ? park(false) : 0;
        compact();
        return work;
    }

    /** Parks every channel, and returns the work that it found in doing so. */
    public int parkAll() {
        int work = park(true);
        compact();
        return work;
    }

    /** Returns the channel that awaits anything, if there is just one. */
    private @Nullable Channel soleListener() {
        Channel found = null;
        for (int i = 0; i < count; i++) {
            Channel channel = channels[i];
            if (channel.active && channel.isListening()) {
                if (found != null) {
                    return null;
                }
                found = channel;
            }
        }
        return found;
    }

    private int park(boolean all) {
        int candidates = count;
        boolean fenceOthers = false;
        for (int i = 0; i < candidates; i++) {
            Channel channel = channels[i];
            if (all) {
                channel.workedSinceSweep = false;
            }
            if (channel.active && !channel.workedSinceSweep && channel.isListening()) {
                fenceOthers |= channel.doorbell.park();
            }
        }
        Doorbell.fence(fenceOthers);
        int work = 0;
        for (int i = 0; i < candidates; i++) {
            Channel channel = channels[i];
            if (channel.active && !channel.workedSinceSweep) {
                int found = channel.poll();
                channel.active &= found > 0 || channel.isHeldBack();
                work += found;
            }
        }
        return work;
    }

    private void compact() {
        int kept = 0;
        for (int i = 0; i < count; i++) {
            Channel channel = channels[i];
            channel.listed = channel.active;
            channel.workedSinceSweep = false;
            if (channel.active) {
                channels[kept++] = channel;
            }
        }
        Arrays.fill(channels, kept, count, null);
        count = kept;
    }
}
