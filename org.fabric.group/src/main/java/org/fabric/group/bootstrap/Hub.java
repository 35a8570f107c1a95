package org.fabric.group.bootstrap;

import java.io.IOException;
import java.net.BindException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Rank 0 of a {@link Star}. It listens until all ranks have called. A caller that is no rank of this job is turned away,
 * and the others go on joining. Until the first round is complete, a rank whose connection ends may call again.
 */
final class Hub extends Star {
    private static final Logger LOG = LoggerFactory.getLogger(Hub.class);

    private final @Nullable Link[] links;
    private @Nullable ServerSocketChannel listener;

    private byte[] @Nullable [] values;
    private int given;

    /** The latest thing to go wrong, which may be why a rank is missing in the end. */
    private @Nullable String incident;

    Hub(int size, MeetingPoint point) {
        super(0, size, point);
        links = new Link[size];
        values = new byte[size][];
    }

    @Override
    List<byte[]> exchange(Selector sockets, byte[] value, Deadline deadline) throws IOException {
        if (listener == null) {
            listener = listen();
            listener.configureBlocking(false).register(sockets, SelectionKey.OP_ACCEPT);
        }
        try {
            give(0, value);
            while (given < size()) {
                deadline.check(() -> Deadline.absent(values));
                point.checkRanks();
                serve(sockets, listener);
            }
        } catch (FabricException e) {
            FabricException failure = e.code() == ErrorCode.TIMED_OUT && incident != null
                    ? new FabricException(e.code(), e.getMessage() + "; " + incident)
                    : e;
            tellAll(sockets, failure);
            throw failure;
        }
        listener.close();
        List<byte[]> all = Stream.of(values).map(Objects::requireNonNull).toList();
        values = new byte[size()][];
        given = 0;
        answer(sockets, all, deadline);
        return all;
    }

    private ServerSocketChannel listen() {
        try {
            return point.listen(size());
        } catch (IOException e) {
            throw new FabricException(
                    e instanceof BindException ? ErrorCode.ADDRESS_IN_USE : ErrorCode.IO_ERROR,
                    "rank 0 cannot listen at " + point + ": " + e.getMessage(),
                    e);
        }
    }

    private void serve(Selector sockets, ServerSocketChannel door) throws IOException {
        sockets.select(LOOK_MILLIS);
        for (SelectionKey key : sockets.selectedKeys()) {
            if (!key.isValid()) {
                continue;
            }
            if (key.attachment() instanceof Link link) {
                read(link);
            } else {
                for (SocketChannel caller = door.accept(); caller != null; caller = door.accept()) {
                    read(new Link(caller, sockets, HEADER_BYTES + MAX_VALUE_BYTES));
                }
            }
        }
        sockets.selectedKeys().clear();
        if (given == size() && isListening()) {
            // This is the last moment at which a rank that has ended can be replaced.
            Stream.of(links).filter(Objects::nonNull).toList().forEach(this::read);
        }
    }

    private void read(Link link) {
        try {
            ByteBuffer frame = link.receive();
            if (frame == null) {
                return;
            }
            if (frame.remaining() < HEADER_BYTES || frame.getInt() != MAGIC) {
                throw new ProtocolException("it speaks another protocol");
            }
            int rank = frame.getInt();
            int size = frame.getInt();
            int nonce = frame.getInt();
            if (link.rank < 0 && !admit(link, rank, size, nonce)) {
                return;
            }
            if (rank != link.rank || values[rank] != null) {
                throw new ProtocolException("it has spoken out of turn");
            }
            byte[] value = new byte[frame.remaining()];
            frame.get(value);
            give(rank, value);
        } catch (IOException e) {
            link.close();
            if (link.rank >= 0 && !isListening()) {
                throw lost(link, e);
            }
            if (link.rank >= 0) {
                forget(link);
                note(lost(link, e).getMessage());
            }
        }
    }

    /** Returns whether a new caller is the rank that it claims to be. The first to claim a rank keeps it while it lives. */
    private boolean admit(Link link, int rank, int size, int nonce) {
        if (size != size() || rank <= 0 || rank >= size) {
            return refuse(
                    link,
                    "rank %d belongs to a job of %d ranks, but rank 0 to one of %d".formatted(rank, size, size()));
        }
        Link holder = links[rank];
        if (holder != null && isListening()) {
            if (holder.nonce == nonce) {
                forget(holder);
            } else {
                // This notices a process that has ended, and been started again.
                read(holder);
            }
        }
        if (links[rank] != null) {
            return refuse(link, "two processes claim to be rank " + rank);
        }
        link.rank = rank;
        link.nonce = nonce;
        links[rank] = link;
        return true;
    }

    private boolean refuse(Link link, String reason) {
        tell(link, new FabricException(ErrorCode.INVALID_ARGUMENT, reason));
        link.close();
        note("a caller was turned away: " + reason);
        return false;
    }

    private void forget(Link link) {
        link.close();
        links[link.rank] = null;
        values[link.rank] = null;
        given--;
    }

    /** A caller that keeps trying is logged once. */
    private void note(String event) {
        if (!event.equals(incident)) {
            LOG.warn("Rank 0 goes on waiting at {}, though {}", point, event);
        }
        incident = event;
    }

    private boolean isListening() {
        return listener != null && listener.isOpen();
    }

    private void give(int rank, byte[] value) {
        values[rank] = value;
        given++;
    }

    /** A rank that has its answer may send its next value, or leave, while others still read theirs. */
    private void answer(Selector sockets, List<byte[]> all, Deadline deadline) throws IOException {
        ByteBuffer frame = Link.newFrame(2 * Integer.BYTES
                + all.stream().mapToInt(value -> Integer.BYTES + value.length).sum());
        frame.putInt(MAGIC).putInt(0);
        all.forEach(value -> frame.putInt(value.length).put(value));
        List<Link> unanswered =
                Stream.of(links).filter(Objects::nonNull).collect(Collectors.toCollection(ArrayList::new));
        unanswered.forEach(link -> link.queue(frame));
        while (true) {
            unanswered.removeIf(Hub::flush);
            if (unanswered.isEmpty()) {
                return;
            }
            deadline.check(() -> "rank " + unanswered.get(0).rank + " has not taken its answer");
            sockets.select(LOOK_MILLIS);
            sockets.selectedKeys().clear();
        }
    }

    private static boolean flush(Link link) {
        try {
            return link.flush();
        } catch (IOException e) {
            throw lost(link, e);
        }
    }

    private static void tellAll(Selector sockets, FabricException failure) {
        for (SelectionKey key : List.copyOf(sockets.keys())) {
            if (key.isValid() && key.attachment() instanceof Link link) {
                tell(link, failure);
            }
        }
    }

    private static void tell(Link link, FabricException failure) {
        byte[] reason = failure.getMessage().getBytes(StandardCharsets.UTF_8);
        link.queue(Link.newFrame(2 * Integer.BYTES + reason.length)
                .putInt(MAGIC)
                .putInt(failure.code().code())
                .put(reason));
        try {
            link.flush();
        } catch (IOException e) {
            link.close();
        }
    }

    private static FabricException lost(Link link, IOException cause) {
        return new FabricException(
                ErrorCode.PEER_GONE, "rank " + link.rank + " has left while joining: " + cause.getMessage(), cause);
    }
}
