package org.fabric.prov.efa.protocol;

import org.fabric.prov.efa.peer.RemoteEndpoint;
import org.fabric.prov.efa.send.SendScheduler;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.transfer.EagerOrMediumSend;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Handshake;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.util.memory.Bytes;
import org.fabric.util.transfer.Violation;

/**
 * The sender's side of the extension's flow control. A sender stays at most a window of request packets ahead of what
 * its receiver has consumed. Both count from their first packet, so that the rule holds before either knows what the
 * other is. Counts wrap around.
 *
 * <p>The receiver also says whether it is under pressure, in which case messages must be confirmed. A new sender cannot
 * know that. So only about one packet's worth of its messages leave at once, and the rest wait for the receiver's
 * handshake. They wait only for a moment, because a send must also complete at a receiver that does not poll.
 */
final class SendCredits {
    static final int WINDOW = 128;

    private static final int MAX_EARLY_BYTES = 9000;
    private static final long HANDSHAKE_WAIT_NANOS = 100_000_000;

    /** The least that a receiver is taken to read between two signs that it is reading. */
    private static final int BYTES_PER_SIGN = 64 << 10;

    private final RemoteEndpoint peer;
    private final SendScheduler.Timer handshakeWait;
    private final Statistics statistics;
    private boolean waitHasStarted;
    private long earlyBytes;
    private int sent;
    private int returned;
    private long signsLeft;

    /** How often the receiver's pressure has come or gone. Notices overtake each other, so the highest count holds. */
    private int pressureChanges;

    /** The timer's action must resume the operations that wait. */
    SendCredits(RemoteEndpoint peer, SendScheduler.Timer handshakeWait, Statistics statistics) {
        this.peer = peer;
        this.handshakeWait = handshakeWait;
        this.statistics = statistics;
    }

    /** libfabric returns no credits, so the window ends once the peer's handshake shows that it is libfabric. */
    boolean allow(int packets) {
        return sent - returned + packets <= WINDOW || (peer.hasHandshake() && !peer.isExtended());
    }

    void spend(int packets) {
        sent += packets;
    }

    /** Counts an eager or a medium message that has been sent. */
    void spendOnMessage(int length) {
        if (!peer.hasHandshake()) {
            earlyBytes += length + EagerOrMediumSend.OVERHEAD_BYTES;
        }
    }

    /** Returns whether an eager or a medium message need not wait for the handshake. The first that must starts the wait. */
    boolean allowMessage(int length) {
        if (peer.hasHandshake() || earlyBytes + length <= MAX_EARLY_BYTES) {
            return true;
        }
        if (!waitHasStarted) {
            waitHasStarted = true;
            handshakeWait.start(HANDSHAKE_WAIT_NANOS);
        }
        return !handshakeWait.isRunning();
    }

    /** Returns whether eager and medium messages must ask for receipts. */
    boolean mustConfirm() {
        return (pressureChanges & 1) != 0;
    }

    void handshakeReceived(Handshake handshake) {
        handshakeWait.cancel();
        notePressure(handshake.has(Handshake.Feature.CONFIRM_MESSAGES) ? 1 : 0);
    }

    void creditReceived(Packet credit) {
        int total = credit.getInt(Field.CONSUMED);
        if (total - sent > 0) {
            throw new Violation("credit for requests that were never made");
        }
        if (total - returned > 0) {
            returned = total;
            statistics.countDrained();
        } else if (signsLeft > 0) {
            signsLeft--;
            statistics.countDrained();
        }
        if (credit.payloadLength() >= Integer.BYTES) {
            notePressure(Bytes.getInt(credit.bytes(), credit.payloadIndex()));
        }
    }

    /**
     * A sender cannot see its message being read, so the receiver repeats its credit meanwhile. Each repetition keeps a
     * close waiting, but only as many count as suit the message's length.
     */
    void expectReading(long length) {
        signsLeft = Math.max(signsLeft, length / BYTES_PER_SIGN);
    }

    private void notePressure(int changes) {
        if (changes - pressureChanges > 0) {
            pressureChanges = changes;
        }
    }
}
