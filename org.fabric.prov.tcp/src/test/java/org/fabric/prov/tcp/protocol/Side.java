package org.fabric.prov.tcp.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.fabric.api.Access;
import org.fabric.api.AddressVector;
import org.fabric.api.AtomicOp;
import org.fabric.api.Buffer;
import org.fabric.api.CompletionQueue;
import org.fabric.api.Datatype;
import org.fabric.api.Domain;
import org.fabric.api.Fabric;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.RemoteRegion;
import org.fabric.api.Settings;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;
import org.fabric.prov.tcp.stream.MemoryStream;

/** One endpoint of a {@link Simulation}, as an application sees it. */
final class Side {
    private static final int LONGEST = 4 << 20;
    private static final Pattern LOSS = Pattern.compile("the last (\\d+) injected");
    private static final int TEXTS = 4093;
    private static final byte[] TEXT = new byte[LONGEST + TEXTS];
    private static final ByteBuffer DIRECT_TEXT = ByteBuffer.allocateDirect(TEXT.length);

    static {
        new Random(0).nextBytes(TEXT);
        DIRECT_TEXT.put(0, TEXT);
    }

    final MemoryStream stream;
    final Domain domain;
    final RdmEndpoint endpoint;
    final Peer peer;

    /** The messages of the completions that belong to no operation. */
    final List<String> faults = new ArrayList<>();

    private final Fabric fabric;
    private final CompletionQueue queue;
    private final Buffer heapText;
    private final Buffer directText;

    Side(MemoryProvider provider, long unexpectedLimit) {
        Info info = MemoryProvider.OFFER;
        stream = provider.stream;
        fabric = provider.openFabric(
                info,
                Settings.overriding(
                        Map.of("FI_LINGER_MS", "0", "FI_UNEXPECTED_LIMIT", String.valueOf(unexpectedLimit))));
        domain = fabric.openDomain(info);
        queue = domain.openCompletionQueue(1 << 14);
        AddressVector peers = domain.openAddressVector();
        endpoint = domain.openRdmEndpoint(info, peers, queue);
        peer = peers.insert(provider.peerAddress);
        heapText = domain.buffers().wrap(TEXT);
        directText = domain.buffers().wrap(DIRECT_TEXT);
    }

    /** Returns the random bytes that a number stands for. */
    static byte[] text(int number, int length) {
        return Arrays.copyOfRange(TEXT, number % TEXTS, number % TEXTS + length);
    }

    /** Returns the index of the first byte of a buffer that differs from a text, or -1. */
    static int mismatch(Buffer buffer, int number, int length) {
        byte[] found = new byte[length];
        buffer.get(0, found);
        return Arrays.mismatch(found, text(number, length));
    }

    static void assertText(Buffer buffer, int number, int length) {
        assertThat(mismatch(buffer, number, length))
                .as("the first wrong byte of text %d", number)
                .isNegative();
    }

    /** Returns the memory of a text, which is on the heap for odd numbers. */
    Span span(int number, int length) {
        return (number % 2 == 0 ? directText : heapText).span(number % TEXTS, length);
    }

    Buffer allocate(int length, boolean direct) {
        return direct
                ? domain.buffers().wrap(ByteBuffer.allocateDirect(length))
                : domain.buffers().wrap(new byte[length]);
    }

    RemoteRegion expose(Buffer buffer) {
        return domain.register(buffer, EnumSet.of(Access.REMOTE_READ, Access.REMOTE_WRITE))
                .remote();
    }

    /** Injects a text with tag 0, and returns whether it was accepted. */
    boolean inject(int number, int length) {
        Span span = span(number, length);
        return endpoint.injectTagged(peer, 0, span.buffer(), span.offset(), length);
    }

    Transfer send(int number, int length) {
        return send(span(number, length), TransmitFlags.NONE);
    }

    /** Sends with tag 0, so that receives show the order. */
    Transfer send(Span span, TransmitFlags flags) {
        return start(span.buffer(), context -> endpoint.sendTagged(peer, 0, List.of(span), flags, 0, context));
    }

    Transfer receive(int length) {
        return receive(allocate(length, true));
    }

    Transfer receive(Buffer buffer) {
        return start(
                buffer,
                context -> endpoint.receiveTagged(peer, 0, 0, buffer, 0, buffer.size(), ReceiveFlags.NONE, context));
    }

    Transfer write(Span span, RemoteRegion region) {
        return start(
                span.buffer(),
                context -> endpoint.write(peer, List.of(span), region, 0, TransmitFlags.NONE, 0, context));
    }

    Transfer read(Buffer buffer, RemoteRegion region) {
        return start(buffer, context -> endpoint.read(peer, buffer, 0, buffer.size(), region, 0, context));
    }

    /** Adds one to a long, whose earlier value comes to the transfer's buffer. */
    Transfer increment(RemoteRegion region) {
        Buffer one = allocate(Long.BYTES, true);
        one.putLong(0, 1);
        Buffer result = allocate(Long.BYTES, true);
        return start(
                result,
                context -> endpoint.fetchAtomic(
                        peer,
                        AtomicOp.SUM,
                        Datatype.UINT64,
                        one.span(),
                        result.span(),
                        region,
                        0,
                        TransmitFlags.NONE,
                        context));
    }

    long statistic(String name) {
        return endpoint.statistics().get(name);
    }

    /** Returns how many injected messages the faults say are lost, or may be. */
    int injectsReportedLost() {
        return faults.stream()
                .map(LOSS::matcher)
                .mapToInt(loss -> loss.find() ? Integer.parseInt(loss.group(1)) : 1)
                .sum();
    }

    void poll() {
        queue.poll(completion -> {
            if (completion.context() instanceof Transfer transfer) {
                transfer.end(completion);
            } else {
                faults.add(completion.errorMessage());
            }
        });
    }

    void close() {
        fabric.close();
    }

    private static Transfer start(Buffer buffer, Predicate<Transfer> call) {
        Transfer transfer = new Transfer(buffer);
        assertThat(call.test(transfer)).as("whether the operation was accepted").isTrue();
        return transfer;
    }
}
