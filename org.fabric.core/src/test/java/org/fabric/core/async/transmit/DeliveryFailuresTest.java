package org.fabric.core.async.transmit;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.stream.IntStream;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.core.async.transmit.DeliveryFailures.Loss;
import org.junit.jupiter.api.Test;

class DeliveryFailuresTest {
    private final DeliveryFailures failures = new DeliveryFailures();

    @Test
    void aLossThatNobodyNoticedIsReportedOnceAmongOthersThatSomebodyDid() {
        add("before").notice();
        add("unnoticed");
        Loss twice = add("after");
        twice.notice();
        twice.notice();
        assertThatThrownBy(this::close).hasMessageContainingAll("1 of its transmits", "unnoticed");
        assertThatCode(this::close).doesNotThrowAnyException();
    }

    @Test
    void lossesBeyondTheCausesThatAreKeptStillCount() {
        List<Loss> losses =
                IntStream.range(0, 100).mapToObj(i -> add("loss " + i)).toList();
        losses.subList(0, 98).forEach(Loss::notice);
        assertThatThrownBy(this::close).hasMessageContainingAll("2 of its transmits", "loss 99");
    }

    @Test
    void aLossDuringTheCloseCountsEvenIfItIsNoticed() {
        failures.beginClose();
        add("during").notice();
        assertThatThrownBy(failures::endClose).hasMessageContaining("during");
    }

    private Loss add(String message) {
        return failures.add(new FabricException(ErrorCode.PEER_GONE, message));
    }

    private void close() {
        failures.beginClose();
        failures.endClose();
    }
}
