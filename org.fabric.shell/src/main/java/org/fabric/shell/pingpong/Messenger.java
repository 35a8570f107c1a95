package org.fabric.shell.pingpong;

import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.fabric.api.Buffer;
import org.fabric.api.Completion;
import org.fabric.api.CompletionHandler;
import org.fabric.api.ErrorCode;
import org.fabric.api.TransmitFlag;
import org.fabric.api.TransmitFlags;
import org.fabric.shell.pair.ControlChannel;
import org.fabric.shell.tool.DeviceOptions;

/** Sends and receives one message at a time, and never waits for good: a peer that dies or strays is an error. */
final class Messenger implements AutoCloseable {
    private static final byte[] FAREWELL = Rounds.terminated("fin");
    private static final TransmitFlags ARRIVED = TransmitFlags.of(TransmitFlag.TRANSMIT_COMPLETE);
    private static final long NOTHING = -1;

    private static final long SPIN_NANOS = 20_000;

    /** Long enough that no transfer of a usual size includes a wake-up. */
    private static final long AWAKE_NANOS = Duration.ofMillis(2).toNanos();

    /** Also how long a message may trail behind the control connection. */
    private static final Duration NAP = Duration.ofMillis(250);

    private final Link link;
    private final ControlChannel control;
    private final boolean checked;
    private final Buffer outgoing;
    private final Buffer incoming;
    private final DataPattern sent = new DataPattern();
    private final DataPattern received = new DataPattern();
    private final CompletionHandler handler = this::complete;
    private boolean sending;
    private long receivedLength = NOTHING;

    Messenger(Link link, ControlChannel control, int largest, boolean checked, DeviceOptions memory) {
        this.link = link;
        this.control = control;
        this.checked = checked;
        outgoing = memory.allocate(link.buffers(), Math.max(largest, FAREWELL.length));
        incoming = memory.allocate(link.buffers(), Math.max(largest, FAREWELL.length));
    }

    /** Posts the receive for the next message, whatever its size. */
    void listen() throws InterruptedException {
        await(() -> link.receive(incoming), "a message");
    }

    void send(int size) throws InterruptedException {
        if (checked) {
            sent.fill(outgoing, size);
        }
        if (size < link.info().injectSize()) {
            await(() -> link.inject(outgoing, size), "an acknowledgement");
        } else {
            sendAndWait(size, TransmitFlags.NONE);
        }
    }

    void receive(int size) throws InterruptedException {
        // A peer that answers at once never lets this side sleep, where an interrupt would be seen.
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
        awaitMessage(size);
        if (checked) {
            received.check(incoming, size);
        }
        listen();
    }

    /** Exchanges the last messages, after which neither side needs the other's endpoint. */
    void finish() throws InterruptedException {
        outgoing.put(0, FAREWELL);
        sendAndWait(FAREWELL.length, ARRIVED);
        // Only its length counts: where the C tool needs a prefix, it writes the word there and sends old data.
        awaitMessage(FAREWELL.length);
        // libfabric's ofi_rxm crashes if it sees a connection end before it has read the last message.
        control.hangUp(() -> link.queue().poll(unwanted -> {}));
    }

    void progress() {
        link.queue().poll(handler);
    }

    private void sendAndWait(int size, TransmitFlags flags) throws InterruptedException {
        await(() -> link.send(outgoing, size, flags), "an acknowledgement");
        sending = true;
        await(() -> !sending, "an acknowledgement");
    }

    private void awaitMessage(int size) throws InterruptedException {
        await(() -> receivedLength != NOTHING, "a message");
        if (receivedLength != size) {
            throw wrongLength(receivedLength, "not " + size);
        }
        receivedLength = NOTHING;
    }

    private void complete(Completion completion) {
        if (completion.error() == ErrorCode.TRUNCATED) {
            throw wrongLength(completion.length() + completion.lostLength(), "more than " + incoming.size());
        }
        completion.throwIfFailed();
        if (completion.kind() == Completion.Kind.RECEIVE) {
            receivedLength = completion.length();
        } else {
            sending = false;
        }
    }

    private static RuntimeException wrongLength(long length, String fault) {
        return ControlChannel.violation("sent a message of " + length + " bytes, " + fault);
    }

    @SuppressWarnings("ThreadPriorityCheck") // The yield serves speed alone.
    private void await(BooleanSupplier done, String what) throws InterruptedException {
        if (done.getAsBoolean()) {
            return;
        }
        long start = System.nanoTime();
        do {
            long waited = System.nanoTime() - start;
            if (waited < SPIN_NANOS) {
                progress();
            } else if (waited < AWAKE_NANOS) {
                Thread.yield(); // The peer may be waiting for this very CPU.
                progress();
            } else {
                nap(start, what);
            }
        } while (!done.getAsBoolean());
    }

    private void nap(long start, String what) throws InterruptedException {
        long napStart = System.nanoTime();
        if (link.queue().await(handler, NAP) > 0) {
            return;
        }
        control.checkPatience(start, what);
        if (System.nanoTime() - napStart < NAP.toNanos()) {
            return; // Woken to try a refused operation again.
        }
        ControlChannel.State state = control.state();
        if (state == ControlChannel.State.SILENT || link.queue().await(handler, NAP) > 0) {
            return;
        }
        throw state == ControlChannel.State.CLOSED
                ? ControlChannel.gone("it closed the control connection before it sent " + what)
                : ControlChannel.violation("went on without sending " + what);
    }

    @Override
    public void close() {
        outgoing.close();
        incoming.close();
    }
}
