package org.fabric.shell.bench;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.CompletionQueue;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;

/**
 * The measured code, step for step that of {@code ofi_bench.c}. It allocates nothing, and reads neither a clock nor the
 * control connection: if the peer dies, another thread closes the endpoint.
 */
final class Traffic implements CompletionHandler {
    private static final long TAG = 1;

    /** Set in the stamps of a spell's final round. Messages that have no stamps are one byte short in its place. */
    private static final long LAST = Long.MIN_VALUE;

    /** Two rounds of receives are posted at a time. */
    private static final int MAX_RECEIVES = 2 * Flow.WINDOW;

    // These promise what an inject does.
    private static final TransmitFlags MORE = TransmitFlags.of(TransmitFlag.INJECT_COMPLETE, TransmitFlag.MORE);
    private static final TransmitFlags NO_MORE = TransmitFlags.of(TransmitFlag.INJECT_COMPLETE);

    private final RdmEndpoint endpoint;
    private final CompletionQueue queue;
    private final Peer peer;
    private final Flow outgoing;
    private final Flow incoming;
    private final boolean more;
    private final boolean inject;
    private final Ticket[] tickets = new Ticket[MAX_RECEIVES];
    private long sendsPosted;
    private long sendsDone;
    private long receivesPosted;
    private long receivesDone;
    private long rounds;
    private long last;

    Traffic(RdmEndpoint endpoint, CompletionQueue queue, Peer peer, Flow outgoing, Flow incoming, boolean more) {
        this.endpoint = endpoint;
        this.queue = queue;
        this.peer = peer;
        this.outgoing = outgoing;
        this.incoming = incoming;
        this.more = more;
        inject = !more && outgoing.size <= endpoint.info().injectSize();
        Arrays.setAll(tickets, i -> new Ticket(Flow.offset(i)));
        for (int i = 0; i < MAX_RECEIVES; i++) {
            tickets[i].next = tickets[(i + 1) % MAX_RECEIVES];
        }
    }

    void lead(int count) {
        for (int i = 0; i < count; i++) {
            sendRound();
            postReceives();
            awaitRound();
        }
    }

    /** Leads the round that ends the follower's {@link #follow()}. */
    void leadLast() {
        last = LAST;
        lead(1);
        finish();
    }

    void follow() {
        while (last == 0) {
            followRound();
        }
        finish();
    }

    private void followRound() {
        awaitRound();
        sendRound();
        postReceives();
    }

    private void finish() {
        while (sendsDone < sendsPosted) {
            progress();
        }
        last = 0;
    }

    private void sendRound() {
        int length = last == 0 || outgoing.stamped ? outgoing.size : outgoing.size - 1;
        if (inject) {
            injectRound(length);
        } else {
            postRound(length);
        }
    }

    private void injectRound(int length) {
        for (int left = outgoing.perRound; left > 0; left--) {
            int offset = stampNext();
            while (!endpoint.injectTagged(peer, TAG, outgoing.buffer, offset, length)) {
                progress();
            }
        }
        sendsDone = sendsPosted;
    }

    private void postRound(int length) {
        for (int left = outgoing.perRound; left > 0; left--) {
            int offset = stampNext();
            TransmitFlags flags = !more ? TransmitFlags.NONE : left > 1 ? MORE : NO_MORE;
            while (!endpoint.sendTagged(peer, TAG, outgoing.buffer, offset, length, flags, 0, null)) {
                progress();
            }
        }
    }

    /** Stamps the next message, and returns its offset. */
    private int stampNext() {
        int offset = Flow.offset(sendsPosted);
        outgoing.putStamp(offset, sendsPosted++ | last);
        return offset;
    }

    /** Called after sending, and so off the critical path. */
    void postReceives() {
        long target = (rounds + 2) * incoming.perRound;
        Ticket ticket = tickets[(int) receivesPosted & (MAX_RECEIVES - 1)];
        while (receivesPosted < target) {
            ticket.sequence = receivesPosted++;
            while (!endpoint.receiveTagged(TAG, incoming.buffer, ticket.offset, incoming.size, ticket)) {
                progress();
            }
            ticket = ticket.next;
        }
    }

    private void awaitRound() {
        long target = ++rounds * incoming.perRound;
        while (receivesDone < target) {
            progress();
        }
    }

    void progress() {
        queue.poll(this, Flow.WINDOW);
    }

    @Override
    public void onCompletion(Completion completion) {
        completion.throwIfFailed();
        if (completion.kind() == Completion.Kind.SEND) {
            sendsDone++;
            return;
        }
        Ticket ticket = (Ticket) requireNonNull(completion.context());
        long sequence = ticket.sequence;
        long stamp = incoming.stamped ? incoming.stamp(ticket.offset) : sequence;
        if (stamp != sequence || completion.length() != incoming.size) {
            checkLast(sequence, stamp, completion.length());
        }
        receivesDone++;
    }

    /** A message that is not the usual one must be of the final round. */
    private void checkLast(long sequence, long stamp, long length) {
        if ((stamp & ~LAST) != sequence || length != (incoming.stamped ? incoming.size : incoming.size - 1)) {
            throw damaged(sequence, stamp & ~LAST, length);
        }
        last = LAST;
    }

    private FabricException damaged(long sequence, long stamp, long length) {
        return new FabricException(
                ErrorCode.CHECKSUM,
                "expected message %d of %d bytes, but got message %d of %d bytes"
                        .formatted(sequence, incoming.size, stamp, length));
    }

    /** The context of a receive. It is reused, where a boxed number would be allocated. */
    private static final class Ticket {
        final int offset;
        long sequence;
        Ticket next = this;

        Ticket(int offset) {
            this.offset = offset;
        }
    }
}
