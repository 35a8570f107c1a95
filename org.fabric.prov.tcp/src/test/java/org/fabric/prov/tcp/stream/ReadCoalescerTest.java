package org.fabric.prov.tcp.stream;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ReadCoalescerTest {
    private static final long PAUSE_NANOS = 20_000;

    private long now = Long.MAX_VALUE - 1;
    private final ReadCoalescer coalescer = new ReadCoalescer(() -> now, PAUSE_NANOS);

    private static void stream(ReadCoalescer coalescer) {
        for (int i = 0; i < ReadCoalescer.STREAK; i++) {
            assertThat(coalescer.isPausing()).isFalse();
            coalescer.received(32, true);
        }
    }

    @Test
    void aPauseLastsItsTimeAndTheNextReadStartsAnother() {
        stream(coalescer);
        now += PAUSE_NANOS - 1;
        assertThat(coalescer.isPausing()).isTrue();
        now++;
        assertThat(coalescer.isPausing()).isFalse();
        coalescer.received(32, true);
        assertThat(coalescer.isPausing()).isTrue();
    }

    @Test
    void pausesAOneWayStreamUntilThisSideSends() {
        stream(coalescer);
        assertThat(coalescer.isPausing()).isTrue();
        coalescer.sent();
        stream(coalescer);
    }

    @Test
    void aLongReadEndsThePause() {
        stream(coalescer);
        coalescer.received(ReadCoalescer.SHORT_READ + 1, true);
        assertThat(coalescer.isPausing()).isFalse();
    }

    @Test
    void theRestOfAFrameIsNotKeptWaiting() {
        stream(coalescer);
        for (int piece = 0; piece < 2 * ReadCoalescer.STREAK; piece++) {
            coalescer.received(1448, false);
            assertThat(coalescer.isPausing()).isFalse();
        }
    }

    @Test
    void aPauseOfZeroIsNone() {
        ReadCoalescer off = new ReadCoalescer(() -> now, 0);
        stream(off);
        assertThat(off.isPausing()).isFalse();
    }
}
