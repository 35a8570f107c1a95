package org.fabric.prov.tcp.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.fabric.prov.tcp.wire.Dialect;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** An acknowledgement waits for the answer only where answers have long come at once. */
class CorkedAckTest {
    private static final int LENGTH = 5000;

    private final Simulation net = new Simulation(Dialect.EXTENDED, 1, 1 << 20, 64 << 20);

    @AfterEach
    void close() {
        net.close();
    }

    @Test
    void corkingBeginsAfterALongRunOfPromptAnswers() {
        for (int i = 0; i < AckPolicy.STREAK; i++) {
            assertThat(converse(Duration.ZERO)).as("round %d", i).isFalse();
        }
        assertThat(converse(Duration.ZERO)).isTrue();
    }

    @Test
    void slowAnswersEndIt() {
        warmUp();
        converse(Duration.ofMillis(1));
        converse(Duration.ofMillis(1));
        for (int i = 0; i < 2 * AckPolicy.STREAK; i++) {
            assertThat(converse(Duration.ofMillis(1))).isFalse();
        }
    }

    @Test
    void aPollSendsWhatNoAnswerHasTaken() {
        warmUp();
        Transfer send = ask();
        assertThat(net.b.stream.hasUnsentBytes()).isTrue();
        net.settle(net.a, net.b);
        assertThat(send.hasEnded()).isTrue();

        ask();
        assertThat(net.b.stream.hasUnsentBytes()).isFalse();
    }

    private void warmUp() {
        for (int i = 0; i < 2 * AckPolicy.STREAK; i++) {
            converse(Duration.ZERO);
        }
    }

    /** Returns whether the acknowledgement of a request was corked until its answer. */
    private boolean converse(Duration thinking) {
        Transfer request = ask();
        boolean corked = net.b.stream.hasUnsentBytes();
        net.skip(thinking);
        Transfer answer = net.a.receive(8);
        assertThat(net.b.inject(0, 8)).isTrue();
        net.b.stream.deliver(Integer.MAX_VALUE);
        net.a.poll();
        net.a.poll();
        assertThat(request.hasEnded() && answer.hasEnded()).isTrue();
        return corked;
    }

    private Transfer ask() {
        Transfer receive = net.b.receive(LENGTH);
        Transfer send = net.a.send(0, LENGTH);
        net.a.stream.deliver(Integer.MAX_VALUE);
        while (!receive.hasEnded()) {
            net.skip(Duration.ofNanos(10_000));
            net.b.poll();
        }
        return send;
    }
}
