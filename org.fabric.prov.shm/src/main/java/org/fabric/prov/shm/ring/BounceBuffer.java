package org.fabric.prov.shm.ring;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.concurrent.Semaphore;
import java.util.function.BiPredicate;
import org.fabric.api.FabricException;
import org.fabric.util.libc.NativeFile;
import org.fabric.util.memory.Bytes;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Shared memory beside a busy ring, for the payloads of its frames.
 *
 * <p>A ring is so small that its lines are still in the reader's own cache when the writer comes round again, and taking
 * them from there limits the writer's speed. This buffer is larger than that cache, and is filled from end to end in a circle.
 * A frame with the flag {@link Frame#BOUNCED} says where here its payload is.
 *
 * <p>Such a frame takes a {@linkplain #frameLength share} of the ring that is twice its payload's share of the buffer. So such
 * frames leave at most half of the buffer unread, and need no flow control of their own. {@code bulk.Piggyback} keeps to the other half.
 *
 * <p>The writer offers the file on the socket, and the reader answers in a word of the segment.
 */
public final class BounceBuffer {
    /** Twice the L2 cache of a recent Xeon, and four times that of a recent EPYC. */
    public static final int SIZE = 4 << 20;

    /** How many a process maps at most, as writer or reader. More would not stay in the shared cache either. */
    public static final int PER_PROCESS = 8;

    private static final Logger LOG = LoggerFactory.getLogger(BounceBuffer.class);
    private static final Semaphore MAPPINGS = new Semaphore(PER_PROCESS);
    private static final int MAGIC = 0x626f756e;
    private static final int ACCEPTED = 1;
    private static final int REFUSED = 2;

    private final ByteBuffer segment;
    private final Segment.Ring ring;
    private State state = State.UNUSED;
    private @Nullable SealedMapping mapping;
    private int next;

    /**
     * The reader's end skips {@code OFFERED}.
     *
     * <pre>
     *   UNUSED ──▶ OFFERED ──▶ OPEN ──▶ CLOSED
     *     ▲── refused ─┘
     * </pre>
     */
    private enum State {
        UNUSED,
        OFFERED,
        OPEN,
        CLOSED
    }

    BounceBuffer(ByteBuffer segment, Segment.Ring ring) {
        this.segment = segment;
        this.ring = ring;
    }

    /** Returns the packet that comes with the file. */
    public byte[] packet() {
        return ByteBuffer.allocate(2 * Integer.BYTES)
                .putInt(MAGIC)
                .putInt(ring.start())
                .array();
    }

    /** For the writer: makes the buffer and sends it, unless that has been done or the process is short of something. */
    public void offer(BiPredicate<byte[], NativeFile> socket) {
        if (state != State.UNUSED || !MAPPINGS.tryAcquire()) {
            return;
        }
        try (NativeFile file = NativeFile.sealedMemory("fabric-bounce", SIZE, 1)) {
            mapping = SealedMapping.map(file, SIZE);
            state = socket.test(packet(), file) ? State.OFFERED : State.UNUSED;
        } catch (FabricException e) {
            LOG.debug("A ring gets no bounce buffer: {}", e.getMessage());
        }
        if (state == State.UNUSED) {
            release();
        }
    }

    /** For the writer: returns whether the reader has mapped it. */
    public boolean isOpen() {
        if (state == State.OFFERED) {
            int answer = (int) Bytes.INT.getAcquire(segment, ring.bounceAnswerAt());
            if (answer == ACCEPTED) {
                state = State.OPEN;
            } else if (answer != 0) {
                Bytes.INT.setRelease(segment, ring.bounceAnswerAt(), 0);
                state = State.UNUSED;
                release();
            }
        }
        return state == State.OPEN;
    }

    /** For the reader: maps the writer's file if that is safe and possible, and answers. Once it has one, offers are ignored. */
    public void accept(@Nullable NativeFile file) {
        if (state == State.UNUSED) {
            state = file != null && MAPPINGS.tryAcquire() && tryMap(file) ? State.OPEN : State.UNUSED;
            Bytes.INT.setRelease(segment, ring.bounceAnswerAt(), state == State.OPEN ? ACCEPTED : REFUSED);
        }
    }

    /** Returns the length of a frame whose payload has this length. */
    public int frameLength(int payloadLength) {
        return Frame.span((payloadLength - 1) / (SIZE / 2 / ring.capacity()) + 1);
    }

    /** For the writer: returns the index for the next payload, but reserves nothing. */
    public int claim(int length) {
        return next + length <= SIZE ? next : 0;
    }

    /** For the writer: takes the room that it has claimed. */
    public void filled(int index, int length) {
        next = index + Frame.span(length);
    }

    /** It must be mapped. */
    public SealedMapping mapping() {
        return requireNonNull(mapping);
    }

    boolean isMapped() {
        return mapping != null;
    }

    void close() {
        if (mapping != null) {
            release();
        }
        state = State.CLOSED;
    }

    private boolean tryMap(NativeFile file) {
        try {
            if (file.cannotFault() && file.size() == SIZE) {
                mapping = SealedMapping.mapReadOnly(file, SIZE);
                return true;
            }
        } catch (FabricException e) {
            LOG.debug("A peer's bounce buffer is not mapped: {}", e.getMessage());
        }
        release();
        return false;
    }

    /** Gives back the mapping, if there is one, and the right to it. */
    private void release() {
        if (mapping != null) {
            mapping.unmap();
            mapping = null;
        }
        MAPPINGS.release();
    }
}
