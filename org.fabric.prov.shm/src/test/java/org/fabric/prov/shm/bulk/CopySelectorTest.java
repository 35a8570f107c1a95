package org.fabric.prov.shm.bulk;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CopySelectorTest {
    private static final int MESSAGE = 1 << 20;

    private final CopySelector selector = CopySelector.ofCopies(2);

    @Test
    void lightTrafficIsNeverStreamed() {
        int messages = (int) (CopySelector.BYTES_BEFORE_FIRST_TRIAL / MESSAGE);
        assertThat(shareOfTimeStreaming(messages, 100, 1)).isZero();
    }

    @Test
    void trialsOfTheSlowerWayTakeLittleOfTheTime() {
        assertThat(shareOfTimeStreaming(50_000, 100, 300)).isBetween(0.005, 0.03);
    }

    @Test
    void itFollowsAChangeInEitherDirection() {
        for (int round = 0; round < 3; round++) {
            shareOfTimeStreaming(3000, 100, 60);
            assertThat(shareOfTimeStreaming(20_000, 100, 60)).isGreaterThan(0.97);
            shareOfTimeStreaming(100, 100, 300);
            assertThat(shareOfTimeStreaming(20_000, 100, 300)).isLessThan(0.04);
        }
    }

    @Test
    void theFirstRoundOfTrialsIsRepeatedSoon() {
        int[] messagesBeforeTrial = new int[3];
        for (int round = 0; round < 3; round++) {
            for (; selector.way() == 0; messagesBeforeTrial[round]++) {
                selector.record(0, MESSAGE, 100_000);
            }
            while (selector.way() == 1) {
                selector.record(1, MESSAGE, 300_000);
            }
        }
        assertThat(messagesBeforeTrial[1]).isLessThan(messagesBeforeTrial[2] / 4);
    }

    @Test
    void aPauseInATrialDoesNotDecideIt() {
        while (selector.way() == 0) {
            selector.record(0, MESSAGE, 100_000);
        }
        selector.record(1, MESSAGE, 20_000_000);
        assertThat(shareOfTimeStreaming(300, 100, 60)).isGreaterThan(0.7);
    }

    @Test
    void itFindsTheFastestOfThreeWaysWhicheverWasBefore() {
        CopySelector three = CopySelector.ofCopies(3);
        for (int fastest : new int[] {2, 1, 0, 1, 2, 0}) {
            int[] taken = new int[3];
            for (int i = 0; i < 30_000; i++) {
                taken[three.way()]++;
                three.record(three.way(), MESSAGE, three.way() == fastest ? 50_000 : 70_000);
            }
            assertThat(taken[fastest]).isGreaterThan(27_000);
        }
    }

    /** The second way is 20 times slower until it has been taken 320 times, as in twenty trials. */
    @ParameterizedTest
    @CsvSource({"80, 0.97, 1", "300, 0, 0.01"})
    void aProtocolIsJudgedAgainOnceItHasBeenCompiled(long compiledMicros, double leastShare, double mostShare) {
        CopySelector protocols = CopySelector.ofProtocols();
        int taken = 0;
        int takenLate = 0;
        for (int i = 0; i < 90_000; i++) {
            int way = protocols.way();
            protocols.record(way, MESSAGE, 1000 * (way == 0 ? 100 : taken++ < 320 ? 2000 : compiledMicros));
            takenLate += i >= 60_000 ? way : 0;
        }
        assertThat(takenLate / 30_000.0).isBetween(leastShare, mostShare);
    }

    private double shareOfTimeStreaming(int messages, long kernelMicros, long streamMicros) {
        long streaming = 0;
        long total = 0;
        for (int i = 0; i < messages; i++) {
            boolean streams = selector.way() == 1;
            long nanos = 1000 * (streams ? streamMicros : kernelMicros);
            selector.record(streams ? 1 : 0, MESSAGE, nanos);
            streaming += streams ? nanos : 0;
            total += nanos;
        }
        return (double) streaming / total;
    }
}
