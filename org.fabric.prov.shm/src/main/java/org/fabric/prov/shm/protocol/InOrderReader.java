package org.fabric.prov.shm.protocol;

import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.FramePayload;
import org.fabric.prov.shm.ring.RingReader;
import org.fabric.prov.shm.ring.Segment;
import org.fabric.util.endpoint.InOrderDelivery;

/** Takes plain messages from a ring to the receives that wait for them next in line. */
final class InOrderReader {
    /** The most messages in a run. With more, the last handler of a burst runs later, and the rate falls on far cores. */
    private static final int MAX_RUN = 24;

    /** Longer frames are taken one by one, as their copies outweigh what a run saves. */
    private static final int MAX_RUN_SPAN = 512;

    private final ByteBuffer memory;
    private final LongBuffer words;
    private final RingReader ring;
    private final FramePayload payload;
    private final InOrderDelivery receives;
    private long messages;
    private long bytes;

    InOrderReader(Segment segment, RingReader ring, FramePayload payload, InOrderDelivery receives) {
        this.payload = payload;
        memory = segment.memory();
        words = segment.words();
        this.ring = ring;
        this.receives = receives;
    }

    /**
     * Starts at the ring's ready frame, and returns how many it has taken. It stops at a frame of another kind, and at a
     * message that is unexpected or out of order.
     */
    int read(int limit) {
        int wanted = Math.min(limit, MAX_RUN);
        int count = 0;
        int taken;
        do {
            taken = readRun(wanted - count);
            count += taken;
        } while (taken > 0 && count < wanted && ring.next());
        return count;
    }

    /** Returns whether a message has a chance here. */
    boolean isOpen() {
        return receives.isOpen();
    }

    /** Takes the next frame, which is a {@linkplain Frame#isPlainLine plain line}, without a look at those behind it. It must be open. */
    boolean readLine(long header) {
        if (!deliver(header, memory, ring.at() + Frame.SHORT, Frame.lengthOf(header) - Frame.SHORT)) {
            return false;
        }
        ring.consume(Frame.LINE);
        return true;
    }

    private boolean deliver(long header, ByteBuffer from, int index, int length) {
        boolean tagged = Frame.isTagged(header);
        if (!receives.deliver(tagged, tagged ? ring.getLong(Frame.TAG) : 0, from, index, length)) {
            return false;
        }
        messages++;
        bytes += length;
        return true;
    }

    private int readRun(int limit) {
        long header = ring.header();
        if (!Frame.isPlainMessage(header) || !receives.isOpen()) {
            return 0;
        }
        if (Frame.isCompact(header)) {
            return readCompact(header, limit);
        }
        if (Frame.lengthOf(header) > MAX_RUN_SPAN || ring.has(Frame.BOUNCED)) {
            return readLonger(header);
        }
        int span = Frame.span(Frame.lengthOf(header));
        int length = Frame.lengthOf(header) - Frame.SHORT;
        int at = ring.at();
        int taken = receives.deliverRun(
                Frame.isTagged(header),
                memory,
                at + Frame.TAG,
                at + Frame.SHORT,
                span,
                length,
                ring.countAlike(span, limit));
        return consume(taken, span, length);
    }

    /** A compact frame has the layout that {@link InOrderDelivery#deliverCompact} asks for. */
    private int readCompact(long header, int limit) {
        int length = Frame.lengthOf(header) - Frame.COMPACT_PAYLOAD;
        int alike = ring.countAlike(Frame.HALF_LINE, limit);
        int taken = receives.deliverCompact(
                Frame.isTagged(header), memory, words, Segment.word(ring.at() + Frame.TAG), length, alike);
        return consume(taken, Frame.HALF_LINE, length);
    }

    private int consume(int count, int span, int length) {
        if (count > 0) {
            messages += count;
            bytes += (long) count * length;
            ring.consume(count * span);
        }
        return count;
    }

    private int readLonger(long header) {
        int length = payload.ofMessage(ring.at(), header).length();
        if (!deliver(header, payload.memory(), payload.index(), length)) {
            return 0;
        }
        ring.count(payload);
        ring.consume();
        return 1;
    }

    long messages() {
        return messages;
    }

    long bytes() {
        return bytes;
    }
}
