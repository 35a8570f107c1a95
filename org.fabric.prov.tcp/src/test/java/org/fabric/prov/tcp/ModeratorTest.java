package org.fabric.prov.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ModeratorTest {
    private final Moderator moderator = new Moderator(TimeUnit.HOURS.toNanos(1));

    private static void stream(Moderator moderator) {
        for (int i = 0; i < Moderator.STREAK; i++) {
            assertThat(moderator.isPausing()).isFalse();
            moderator.received(32, true);
        }
    }

    @Test
    void pausesAOneWayStreamUntilThisSideSends() {
        stream(moderator);
        assertThat(moderator.isPausing()).isTrue();
        moderator.sent();
        stream(moderator);
    }

    @Test
    void aLongReadEndsThePause() {
        stream(moderator);
        moderator.received(Moderator.SHORT_READ + 1, true);
        assertThat(moderator.isPausing()).isFalse();
    }

    @Test
    void theRestOfAFrameIsNotKeptWaiting() {
        stream(moderator);
        for (int piece = 0; piece < 2 * Moderator.STREAK; piece++) {
            moderator.received(1448, false);
            assertThat(moderator.isPausing()).isFalse();
        }
    }

    @Test
    void aPauseOfZeroIsNone() {
        Moderator off = new Moderator(0);
        stream(off);
        assertThat(off.isPausing()).isFalse();
    }
}
