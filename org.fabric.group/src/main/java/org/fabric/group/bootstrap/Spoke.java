package org.fabric.group.bootstrap;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.channels.Selector;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;

/**
 * A rank other than 0 of a {@link Star}. It keeps calling until it has its first answer, since rank 0 may start late or
 * start again, and a proxy in front of it may accept calls that it then drops.
 */
final class Spoke extends Star {
    private static final long FIRST_PAUSE_MILLIS = 5;

    /** Rank 0 knows who is missing, so it gets this long beyond the time limit to say so. */
    private static final Duration COURTESY = Duration.ofSeconds(1);

    private final int nonce = UUID.randomUUID().hashCode();

    /** The connection that has brought the first answer. */
    private @Nullable Link link;

    Spoke(int rank, int size, MeetingPoint point) {
        super(rank, size, point);
    }

    @Override
    List<byte[]> exchange(Selector sockets, byte[] value, Deadline deadline) {
        if (link == null) {
            return callUntilAnswered(sockets, value, deadline);
        }
        try {
            return ask(link, sockets, value, deadline);
        } catch (IOException e) {
            point.checkRanks();
            throw new FabricException(
                    ErrorCode.PEER_GONE, "rank 0 has left while joining at " + point + ": " + e.getMessage(), e);
        }
    }

    private List<byte[]> callUntilAnswered(Selector sockets, byte[] value, Deadline deadline) {
        long most = 2L * Integer.BYTES + (long) size() * (Integer.BYTES + MAX_VALUE_BYTES);
        for (long pause = FIRST_PAUSE_MILLIS; ; pause = Math.min(2 * pause, LOOK_MILLIS)) {
            Link attempt = null;
            try {
                attempt = new Link(point.call(), sockets, (int) Math.min(most, Integer.MAX_VALUE - Long.BYTES));
                List<byte[]> values = ask(attempt, sockets, value, deadline);
                link = attempt;
                return values;
            } catch (IOException e) {
                if (attempt != null) {
                    attempt.close();
                }
                point.checkRanks();
                deadline.check(() -> "rank 0 has not answered at " + point + " (" + e + ")");
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(pause));
        }
    }

    private List<byte[]> ask(Link hub, Selector sockets, byte[] value, Deadline deadline) throws IOException {
        hub.queue(Link.newFrame(HEADER_BYTES + value.length)
                .putInt(MAGIC)
                .putInt(rank())
                .putInt(size())
                .putInt(nonce)
                .put(value));
        // A channel that was closed keeps its descriptor until the selector has run.
        sockets.selectNow();
        try {
            while (true) {
                hub.flush();
                ByteBuffer answer = hub.receive();
                if (answer != null) {
                    return parse(answer);
                }
                deadline.check(COURTESY, () -> "not all " + size() + " ranks have joined");
                sockets.selectedKeys().clear();
                sockets.select(LOOK_MILLIS);
            }
        } catch (ProtocolException | BufferUnderflowException e) {
            throw new FabricException(
                    ErrorCode.PROTOCOL_ERROR, "what listens at " + point + " is not rank 0 of a job", e);
        }
    }

    private List<byte[]> parse(ByteBuffer answer) throws ProtocolException {
        if (answer.getInt() != MAGIC) {
            throw new ProtocolException();
        }
        int error = answer.getInt();
        if (error != 0) {
            throw new FabricException(
                    ErrorCode.of(error), StandardCharsets.UTF_8.decode(answer).toString());
        }
        List<byte[]> values = new ArrayList<>(size());
        while (values.size() < size()) {
            int length = answer.getInt();
            if (length < 0 || length > answer.remaining()) {
                throw new ProtocolException();
            }
            byte[] value = new byte[length];
            answer.get(value);
            values.add(value);
        }
        return values;
    }
}
