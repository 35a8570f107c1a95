package org.fabric.prov.shm.ring;

import java.nio.ByteBuffer;

/** Where the payload of a ring's frame lies: in the frame, or in the ring's {@link BounceBuffer}. It is reused. */
public final class FramePayload {
    private final SealedMapping rings;
    private final ByteBuffer segment;
    private final BounceBuffer bounce;
    private boolean bounced;
    private int index;
    private int length;

    public FramePayload(Segment segment, Segment.Ring ring) {
        rings = segment.mapping();
        this.segment = segment.memory();
        bounce = segment.bounceBuffer(ring);
    }

    /** Becomes the payload of the frame at an index, which unless it is bounced starts so far into the frame. */
    public FramePayload of(int at, long header, int start) {
        bounced = (Frame.flagsOf(header) & Frame.BOUNCED) != 0;
        if (!bounced) {
            index = at + start;
            length = Frame.lengthOf(header) - start;
            return this;
        }
        return inBounceBuffer(segment.getInt(at + Frame.BOUNCE_INDEX), segment.getInt(at + Frame.BOUNCE_LENGTH));
    }

    /** Becomes the bytes that came along with the {@link Frame#MESSAGE_OFFER} at an index. */
    public FramePayload ofPiggyback(int at, long offeredLength) {
        Violations.unless(offeredLength <= Frame.MAX_PIGGYBACK, "an oversized message", offeredLength);
        bounced = true;
        return inBounceBuffer(segment.getInt(at + Frame.PIGGYBACK_INDEX), (int) offeredLength);
    }

    /** Becomes the payload of the {@link Frame#MESSAGE} at an index. */
    public FramePayload ofMessage(int at, long header) {
        of(at, header, Frame.startInFrame(header));
        Violations.unless(length <= Frame.MAX_EAGER, "an oversized message", length);
        return this;
    }

    public ByteBuffer memory() {
        return bounced ? bounce.mapping().bytes() : segment;
    }

    public SealedMapping mapping() {
        return bounced ? bounce.mapping() : rings;
    }

    boolean isBounced() {
        return bounced;
    }

    public int index() {
        return index;
    }

    public int length() {
        return length;
    }

    /** Returns a copy. */
    public byte[] toArray() {
        byte[] bytes = new byte[length];
        memory().get(index, bytes);
        return bytes;
    }

    private FramePayload inBounceBuffer(int newIndex, int newLength) {
        index = newIndex;
        length = newLength;
        Violations.unless(
                bounce.isMapped() && (index | length) >= 0 && index <= BounceBuffer.SIZE - length,
                "a frame whose bytes are in no bounce buffer that it has passed",
                index);
        return this;
    }
}
