package org.fabric.group.bootstrap;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.List;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A bootstrap in which every rank talks with rank 0, the {@link Hub}. In each round a {@link Spoke} sends one frame and gets
 * one. Numbers have 4 bytes, and are big-endian. The nonce is random, and tells a rank that calls again from
 * another process that claims its number.
 *
 * <pre>
 *   to the hub     MAGIC, rank, size, nonce, the value
 *   from the hub   MAGIC, 0, and for each rank a length and its value
 *   or             MAGIC, an error number, the reason in UTF-8
 * </pre>
 */
abstract class Star implements Bootstrap {
    static final int MAGIC = 0x6F66_7302;
    static final int HEADER_BYTES = 4 * Integer.BYTES;
    static final int MAX_VALUE_BYTES = 16 << 10;

    /** How often a wait asks the meeting point whether it is in vain. */
    static final long LOOK_MILLIS = 100;

    final MeetingPoint point;

    private final int rank;
    private final int size;
    private @Nullable Selector selector;

    Star(int rank, int size, MeetingPoint point) {
        this.rank = rank;
        this.size = size;
        this.point = point;
    }

    static Bootstrap of(int rank, int size, MeetingPoint point) {
        checkRank(rank, size);
        if (size == 1) {
            return ThreadBootstrap.create(1).get(0);
        }
        return rank == 0 ? new Hub(size, point) : new Spoke(rank, size, point);
    }

    static void checkRank(int rank, int size) {
        if (rank < 0 || rank >= size) {
            throw FabricException.invalid("there is no rank %d in a job of %d", rank, size);
        }
    }

    static void closeQuietly(Closeable resource) {
        try {
            resource.close();
        } catch (IOException e) {
            LoggerFactory.getLogger(Star.class).debug("cannot close {}", resource, e);
        }
    }

    @Override
    public final int rank() {
        return rank;
    }

    @Override
    public final int size() {
        return size;
    }

    @Override
    public final List<byte[]> allGather(byte[] value, Duration timeout) {
        if (value.length > MAX_VALUE_BYTES) {
            throw FabricException.invalid("a value has at most %d bytes, not %d", MAX_VALUE_BYTES, value.length);
        }
        try {
            if (selector == null) {
                selector = Selector.open();
            }
            return exchange(selector, value, new Deadline(timeout));
        } catch (IOException e) {
            throw new FabricException(ErrorCode.IO_ERROR, "rank %d cannot join at %s: %s".formatted(rank, point, e), e);
        }
    }

    abstract List<byte[]> exchange(Selector sockets, byte[] value, Deadline deadline) throws IOException;

    @Override
    public final void close() {
        if (selector != null && selector.isOpen()) {
            List.copyOf(selector.keys()).forEach(key -> closeQuietly(key.channel()));
            closeQuietly(selector);
        }
    }
}
