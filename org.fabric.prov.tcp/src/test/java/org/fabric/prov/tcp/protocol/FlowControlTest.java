package org.fabric.prov.tcp.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.stream.Stream;
import org.fabric.api.Buffer;
import org.fabric.api.ErrorCode;
import org.fabric.api.RemoteRegion;
import org.fabric.prov.tcp.wire.Dialect;
import org.fabric.prov.tcp.wire.Limits;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What holds a sender back, and what must get through all the same. */
class FlowControlTest {
    private static final int WINDOW_OF_MESSAGES = Limits.CREDIT_WINDOW / (Limits.CREDIT_PER_MESSAGE + 8);

    private Simulation net = new Simulation(Dialect.EXTENDED, 1, 4 << 20, 0);
    private Side a = net.a;
    private Side b = net.b;

    @AfterEach
    void close() {
        net.close();
    }

    @Test
    void aSenderStopsAfterOneWindowAndGoesOnAsItsMessagesAreTaken() {
        int accepted = flood();
        assertThat(accepted).isEqualTo(WINDOW_OF_MESSAGES + RequestQueue.MAX_INJECTS);
        assertThat(b.statistic("unexpected.messages")).isEqualTo(WINDOW_OF_MESSAGES);
        assertThat(b.statistic("tcp.stalls")).isZero();

        for (int number = 0; number < accepted; number++) {
            Transfer receive = b.receive(8);
            net.finish(receive);
            receive.assertGot(number, 8);
        }
        assertThat(a.inject(0, 8)).isTrue();
    }

    /** The length is the worst case: the receiver holds each message in a buffer of twice the size. */
    @Test
    void aSlowReceiverAtItsLimitKeepsItsSenderMovingAndWorksItsWayBack() {
        use(new Simulation(Dialect.EXTENDED, 1, 4 << 20, 1 << 20));
        int length = 2049;
        for (int number = 0; number < 1000; number++) {
            a.send(number, length);
        }
        net.settle(a, b);
        long waiting = b.statistic("unexpected.messages");

        for (int round = 0; round < 20; round++) {
            long pending = a.statistic("pending.transmits");
            for (int i = 0; i < 3; i++) {
                b.receive(length);
                net.pass(Duration.ofMillis(40), b);
            }
            net.settle(a, b);
            assertThat(a.statistic("pending.transmits")).isLessThan(pending);
        }
        assertThat(b.statistic("unexpected.messages")).isLessThan(waiting);
    }

    @Test
    void inAConversationCreditTravelsWithTheMessages() {
        use(new Simulation(Dialect.EXTENDED, 1, 1 << 20, 64 << 20));
        for (int number = 0; number < 600; number++) {
            Side from = number % 2 == 0 ? a : b;
            Transfer receive = net.other(from).receive(4096);
            assertThat(from.inject(number, 4096)).isTrue();
            net.finish(receive);
            receive.assertGot(number, 4096);
        }
        assertThat(a.statistic("tcp.send.calls") + b.statistic("tcp.send.calls"))
                .isEqualTo(600);
    }

    @Test
    void repliesPassRequestsThatWaitForCredit() {
        flood();
        Buffer memory = a.allocate(100_000, true);
        memory.put(0, Side.text(5, 100_000));

        Transfer read = b.read(b.allocate(100_000, true), a.expose(memory));
        Transfer send = b.send(6, 100_000);
        Transfer receive = a.receive(100_000);
        net.finish(read, send, receive);

        read.assertGot(5, 100_000);
        receive.assertGot(6, 100_000);
        send.assertSucceeded();
    }

    @Test
    void aWriteWaitsBehindMessagesThatHaveNoCredit() {
        flood();
        Transfer write = a.write(a.span(0, 8), b.expose(b.allocate(8, true)));
        net.settle(a, b);
        assertThat(write.hasEnded()).isFalse();

        for (int i = 0; i < WINDOW_OF_MESSAGES; i++) {
            b.receive(8);
        }
        net.finish(write);
        write.assertSucceeded();
    }

    @Test
    void eachInjectThatWaitedForCreditIsReportedWhenThePeerCloses() {
        flood();
        b.close();
        net.settle(a);

        assertThat(a.faults).hasSize(RequestQueue.MAX_INJECTS).allMatch(fault -> fault.contains("never sent"));
        assertThat(a.statistic("tcp.buffered.bytes")).isZero();
    }

    @Test
    void libfabricIsHeldBackByTheStreamInstead() {
        use(new Simulation(Dialect.RENDEZVOUS, 1, 32 * 1000, 0));
        int accepted = flood();
        assertThat(b.statistic("tcp.stalls")).isPositive();
        assertThat(b.statistic("unexpected.messages")).isLessThanOrEqualTo(1);

        for (int number = 0; number < accepted; number++) {
            Transfer receive = b.receive(8);
            net.finish(receive);
            receive.assertGot(number, 8);
        }
    }

    @Test
    void longMessagesWaitForARendezvousIdAndReuseIt() {
        use(new Simulation(Dialect.RENDEZVOUS, 1, 1 << 20, 64 << 20));
        int length = Limits.MAX_EAGER + 1;
        for (int number = 0; number < 300; number++) {
            a.send(number, length);
        }
        net.settle(a, b);
        assertThat(b.statistic("unexpected.messages")).isEqualTo(254);

        Buffer target = b.allocate(length, true);
        for (int number = 0; number < 300; number++) {
            Transfer receive = b.receive(target);
            net.finish(receive);
            receive.assertGot(number, length);
        }
    }

    @Test
    void anAtomicDoesNotOvertakeARead() {
        use(new Simulation(Dialect.EXTENDED, 1, 1000, 0));
        Buffer memory = b.allocate(Long.BYTES, true);
        RemoteRegion counter = b.expose(memory);
        Transfer slow = a.read(a.allocate(1 << 20, true), b.expose(b.allocate(1 << 20, true)));
        Transfer read = a.read(a.allocate(Long.BYTES, true), counter);
        Transfer first = a.increment(counter);
        Transfer second = a.increment(counter);
        net.finish(slow, read, first, second);

        assertThat(Stream.of(read, first, second)).allMatch(Transfer::hasSucceeded);
        assertThat(Stream.of(read.buffer, first.buffer, second.buffer, memory).map(buffer -> buffer.getLong(0)))
                .containsExactly(0L, 0L, 1L, 2L);
    }

    @Test
    void anAtomicToLibfabricFailsAlone() {
        use(new Simulation(Dialect.PLAIN, 1, 1000, 1 << 20));
        Transfer atomic = a.increment(b.expose(b.allocate(Long.BYTES, true)));
        Transfer send = a.send(0, 8);
        net.finish(atomic, send);

        atomic.assertFailed(ErrorCode.NOT_SUPPORTED, "no atomics");
        send.assertSucceeded();
    }

    private void use(Simulation other) {
        net.close();
        net = other;
        a = other.a;
        b = other.b;
    }

    /** Injects until the sender is refused for good, and returns how many it accepted. */
    private int flood() {
        int accepted = 0;
        for (int before = -1; before < accepted; ) {
            before = accepted;
            while (a.inject(accepted, 8)) {
                accepted++;
            }
            net.settle(a, b);
        }
        return accepted;
    }
}
