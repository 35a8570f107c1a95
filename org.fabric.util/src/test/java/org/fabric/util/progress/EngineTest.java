package org.fabric.util.progress;

import static org.assertj.core.api.Assertions.assertThat;

import org.fabric.api.Settings;
import org.fabric.api.Threading;
import org.fabric.util.settings.ToolkitSettings;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An engine that always finds work reads the clock seldom, and still looks after its timers and descriptors. */
class EngineTest {
    private static final long SECOND = 1_000_000_000;

    private long now;
    private int readings;
    private int ticks;
    private int fullChecks;

    private final Engine engine = new Engine(Threading.SAFE, ToolkitSettings.from(Settings.system()), () -> {
        readings++;
        return now;
    });

    @BeforeEach
    void addABusyDriver() {
        engine.add(new Driver() {
            @Override
            public int progress() {
                return 1;
            }

            @Override
            public long prepareToSleep() {
                return 0;
            }

            @Override
            public void watchAll() {
                fullChecks++;
            }

            @Override
            public int tick(long nanoTime) {
                ticks++;
                return 0;
            }
        });
    }

    @AfterEach
    void close() {
        engine.close();
    }

    @Test
    void quickPassesReadTheClockOnceInEight() {
        poll(2, 10);
        readings = 0;
        poll(80, 10);
        assertThat(readings).isEqualTo(10);
    }

    @Test
    void passesOfSomeMicrosecondsReadItEveryOtherTime() {
        readings = 0;
        poll(20, 3000);
        assertThat(readings).isEqualTo(10);
    }

    @Test
    void rarePassesAreCheckedWithinEightAndThenEveryOtherTime() {
        poll(2, 10);
        poll(8, SECOND);
        assertThat(ticks).isOne();
        poll(20, SECOND);
        assertThat(ticks).isEqualTo(11);
    }

    @Test
    void everyDescriptorIsWatchedForAnyCheckButARoutineOne() {
        poll(100, SECOND / 10_000);
        assertThat(ticks).isPositive();
        assertThat(fullChecks).isZero();
        engine.checkDescriptors();
        assertThat(fullChecks).isOne();
        poll(2, SECOND / 1000);
        assertThat(fullChecks).isEqualTo(2);
    }

    private void poll(int times, long nanosApart) {
        for (int i = 0; i < times; i++) {
            now += nanosApart;
            engine.progress();
        }
    }
}
