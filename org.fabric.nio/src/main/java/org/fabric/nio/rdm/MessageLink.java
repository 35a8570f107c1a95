package org.fabric.nio.rdm;

import java.nio.ByteBuffer;
import org.fabric.nio.link.ByteQueue;
import org.fabric.nio.link.Link;
import org.jspecify.annotations.Nullable;

/**
 * A link made of {@link Frame}s. A writer may be at most a window ahead of its reader, so whatever it has accepted can be
 * delivered without the peer's application reading, and the shared endpoint never waits for one connection. Its state is
 * guarded by its port's monitor.
 */
@SuppressWarnings("NonAtomicVolatileUpdate") // Fields are volatile for readers alone.
final class MessageLink implements Link {
    private static final int WINDOW = 1 << 20;

    /** The reader reports after this many bytes, which is less than any window lets a blocked writer have unread. */
    private static final int CREDIT_STEP = 64 << 10;

    final Route route;
    final long key;
    final Owner owner;

    private final Port port;
    private final String invitation;
    private final boolean isClient;
    private final ByteQueue input = new ByteQueue();
    private final ByteQueue output = new ByteQueue();
    private final ReorderBuffer early = new ReorderBuffer();

    // What this end publishes.
    private int flags;
    private long consumed;
    private long echo;
    private long movedAt = UNKNOWN;
    private long announced = UNKNOWN;

    // What the peer has published.
    private volatile int peerFlags;
    private volatile long peerConsumed;
    private volatile long peerEcho;
    private volatile long peerMovedAt = UNKNOWN;
    private volatile long marker = UNKNOWN;

    private volatile long written;
    private volatile int window = WINDOW;
    private long sent;
    private long received;
    private long acknowledged;
    private long needAcknowledged;
    private long reportedConsumed;
    private boolean hasNews;
    private boolean owesAnswer;
    private boolean refused;
    private boolean failed;
    private @Nullable Runnable onDelivered;

    /** The two ends' keys differ in the lowest bit, since one process may have both. */
    MessageLink(Port port, Route route, long key, String invitation, Owner owner) {
        this.port = port;
        this.route = route;
        this.key = key;
        this.invitation = invitation;
        this.owner = owner;
        isClient = (key & 1) != 0;
        hasNews = isClient;
    }

    boolean hasFrame() {
        return !failed && (hasNews || owesAnswer || !output.isEmpty());
    }

    /** Writes the next frame. A state is published only with the last of the bytes before it. */
    void encode(ByteBuffer frame) {
        boolean matters = hasNews || !output.isEmpty();
        output.take(frame.clear().position(Frame.HEADER));
        boolean wantsAnswer = matters && (received == 0 || (flags & (CLOSED | Frame.EXITING)) != 0);
        frame.flip()
                .putLong(Frame.KEY, key ^ 1)
                .putLong(Frame.SEQUENCE, sent++)
                .putLong(
                        Frame.FLAGS,
                        (output.isEmpty() ? flags : flags & Frame.CONSENT) | (wantsAnswer ? Frame.ANSWER : 0))
                .putLong(Frame.ACKNOWLEDGED, received)
                .putLong(Frame.CONSUMED, consumed)
                .putLong(Frame.MARKER, announced)
                .putLong(Frame.ECHO, echo)
                .putLong(Frame.MOVED_AT, movedAt);
        needAcknowledged = matters ? sent : needAcknowledged;
        reportedConsumed = consumed;
        hasNews = false;
        owesAnswer = false;
    }

    /** Takes a frame. Receives can end out of order, where a small message overtakes a large one. */
    void accept(ByteBuffer frame) {
        if (frame.getLong(Frame.SEQUENCE) != received) {
            if (frame.getLong(Frame.SEQUENCE) < received || !early.add(frame)) {
                fail();
            }
            return;
        }
        for (ByteBuffer next = frame; next != null && !failed; next = early.remove(received)) {
            decode(next);
        }
    }

    private void decode(ByteBuffer frame) {
        int length = frame.position(Frame.HEADER).remaining();
        long nowConsumed = frame.getLong(Frame.CONSUMED);
        if (input.size() + length > WINDOW || nowConsumed < peerConsumed || nowConsumed > written) {
            fail();
            return;
        }
        received++;
        acknowledged = frame.getLong(Frame.ACKNOWLEDGED);
        peerConsumed = nowConsumed;
        if (peerMovedAt == UNKNOWN) {
            peerMovedAt = Math.max(UNKNOWN, frame.getLong(Frame.MOVED_AT));
        }
        peerEcho = frame.getLong(Frame.ECHO);
        if (!isClient && !refused && marker == UNKNOWN && frame.getLong(Frame.MARKER) >= 0) {
            marker = frame.getLong(Frame.MARKER);
            flags |= Frame.CONSENT;
            hasNews = true;
        }
        if (!isClosed()) {
            input.put(frame, length);
        }
        int theirs = (int) frame.getLong(Frame.FLAGS);
        peerFlags |= theirs;
        owesAnswer |= (theirs & Frame.ANSWER) != 0;
    }

    /** Gives the peer up. One that was killed may have taken bytes with it, so only an orderly exit ends its stream. */
    void fail() {
        failed = true;
        if ((peerFlags & CLOSED) == 0) {
            peerFlags |= CLOSED | (isPeerExiting() ? FINISHED : RESET);
        }
    }

    boolean isPeerExiting() {
        return (peerFlags & Frame.EXITING) != 0;
    }

    boolean isClosed() {
        return (flags & CLOSED) != 0;
    }

    /** Returns whether nothing that the peer needs depends on this process. */
    boolean isDelivered() {
        return failed
                || (!hasFrame()
                        && (movedAt == UNKNOWN || (peerFlags & CLOSED) != 0 || acknowledged >= needAcknowledged));
    }

    /** Returns what to run, once, when a closed link can be forgotten; otherwise null. */
    @Nullable
    Runnable takeIfDone() {
        Runnable action = onDelivered;
        if (action == null || !isDelivered()) {
            return null;
        }
        onDelivered = null;
        return action;
    }

    void publish(int newFlags) {
        flags |= newFlags;
        // A server that has not heard from its client has nothing to tell it, and may not be able to reach it.
        hasNews = isClient || received > 0;
        port.send(this);
    }

    @Override
    public String provider() {
        return port.provider;
    }

    @Override
    public String invitation() {
        return invitation;
    }

    @Override
    public Consent announceMarker(long offset) {
        synchronized (port) {
            if ((peerFlags & Frame.CONSENT) != 0 && announced != UNKNOWN) {
                return Consent.GIVEN;
            }
            if ((peerFlags & CLOSED) != 0) {
                return Consent.REFUSED;
            }
            if (received > 0 && announced == UNKNOWN) {
                announced = offset;
                publish(0);
            }
            return announced == UNKNOWN ? Consent.NOT_YET : Consent.PENDING;
        }
    }

    @Override
    public long markerOffset() {
        return marker;
    }

    @Override
    public boolean refuseMarker() {
        synchronized (port) {
            refused = marker == UNKNOWN;
            return refused;
        }
    }

    @Override
    public void echo(long secret) {
        synchronized (port) {
            echo = secret;
            publish(0);
        }
    }

    @Override
    public long echoed() {
        return peerEcho;
    }

    @Override
    public void moveAt(long tcpBytes) {
        synchronized (port) {
            movedAt = tcpBytes;
            publish(0);
        }
    }

    @Override
    public long peerMovedAt() {
        return peerMovedAt;
    }

    @Override
    public boolean ringsOverTcp() {
        return false;
    }

    @Override
    public long available() {
        return input.size();
    }

    @Override
    public int read(ByteBuffer target) {
        if (input.isEmpty()) {
            return 0;
        }
        synchronized (port) {
            int count = input.take(target);
            consumed += count;
            if (consumed - reportedConsumed >= CREDIT_STEP) {
                owesAnswer = true;
                port.send(this);
            }
            return count;
        }
    }

    @Override
    public int write(ByteBuffer source) {
        synchronized (port) {
            int count = (int) Math.max(0, Math.min(source.remaining(), window - (written - peerConsumed)));
            output.put(source, count);
            written += count;
            return count;
        }
    }

    @Override
    public void flush() {
        port.sendSafely(this);
    }

    @Override
    public boolean isWritable() {
        return written - peerConsumed <= window * 2L / 3;
    }

    @Override
    public void limitWindow(int bytes) {
        window = Math.min(bytes, WINDOW);
    }

    /** Every frame wakes the watchers. */
    @Override
    public void armRead() {}

    @Override
    public void armWrite() {}

    /** The queues free their memory as they empty. */
    @Override
    public boolean trim() {
        return false;
    }

    @Override
    public void finish(int state) {
        synchronized (port) {
            publish(state);
            port.sendSafely(this);
        }
    }

    @Override
    public int peerState() {
        return peerFlags & Frame.STATE;
    }

    @Override
    public void peerVanished() {
        synchronized (port) {
            fail();
        }
    }

    @Override
    public void close(int state, Runnable delivered) {
        synchronized (port) {
            onDelivered = delivered;
            publish(state);
            port.sendSafely(this);
        }
        port.linger(this);
    }
}
