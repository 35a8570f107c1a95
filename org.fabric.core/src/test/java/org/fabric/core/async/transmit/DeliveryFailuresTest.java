package org.fabric.core.async.transmit;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.junit.jupiter.api.Test;

class DeliveryFailuresTest {
    private static final long LINGER = 1000;

    private long now;
    private final DeliveryFailures failures = new DeliveryFailures(() -> now, LINGER);

    @Test
    void aFailureThatNobodyNoticedIsReportedOnceEvenBehindOneThatSomebodyDid() {
        failures.add(failure("unnoticed"), () -> false);
        failures.add(failure("noticed"), () -> true);
        now = LINGER - 1;
        assertThatThrownBy(this::close).hasMessageContainingAll("1 of its transmits", "unnoticed");
        assertThatCode(this::close).doesNotThrowAnyException();
    }

    @Test
    void oldFailuresAndFaultsBeforeTheCloseAreNotReported() {
        failures.add(failure("old"), () -> false);
        now = LINGER;
        failures.addFault(failure("fault"));
        assertThatCode(this::close).doesNotThrowAnyException();
    }

    @Test
    void everythingThatFailsDuringTheCloseIsCounted() {
        failures.beginClose();
        failures.add(failure("first"), () -> true);
        failures.addFault(failure("second"));
        assertThatThrownBy(failures::endClose).hasMessageContainingAll("2 of its transmits", "first");
    }

    private void close() {
        failures.beginClose();
        failures.endClose();
    }

    private static FabricException failure(String message) {
        return new FabricException(ErrorCode.PEER_GONE, message);
    }
}
