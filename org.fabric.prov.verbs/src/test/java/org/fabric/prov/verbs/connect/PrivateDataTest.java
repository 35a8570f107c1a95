package org.fabric.prov.verbs.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The frame around a connection's private data. */
class PrivateDataTest {
    @Test
    void everyLengthSurvivesTheKernelsPadding() {
        for (int length = 0; length <= PrivateData.MAX_BYTES; length++) {
            byte[] data = new byte[length];
            new Random(length).nextBytes(data);
            assertThat(PrivateData.unframe(Arrays.copyOf(PrivateData.frame(data), 56)))
                    .isEqualTo(data);
        }
    }

    @Test
    void frameIsALengthByteAndTheData() {
        assertThat(PrivateData.frame(new byte[] {7, 8})).containsExactly(2, 7, 8);
        assertThat(PrivateData.frame(new byte[0])).containsExactly(0);
        assertThat(PrivateData.unframe(new byte[0])).isEmpty();
    }

    @Test
    void lengthBeyondTheFrameIsRefused() {
        for (int claimed = 56; claimed < 256; claimed++) {
            assertThat(PrivateData.unframe(Arrays.copyOf(new byte[] {(byte) claimed}, 56)))
                    .isNull();
        }
        assertThatThrownBy(() -> PrivateData.frame(new byte[56])).hasMessageContainingAll("56", "55");
    }
}
