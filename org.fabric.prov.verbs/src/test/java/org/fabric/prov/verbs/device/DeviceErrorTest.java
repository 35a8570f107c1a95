package org.fabric.prov.verbs.device;

import static org.assertj.core.api.Assertions.assertThat;

import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.WorkStatus;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a failed work completion says. */
class DeviceErrorTest {
    private static final String SEND = "a send of 8 bytes to fi_sockaddr_in://192.0.2.1:4000";

    @Test
    void statusNineNamesBothOfItsCauses() {
        assertThat(new DeviceError("mlx5_0", 9, 0x8a).explain(SEND).message())
                .isEqualTo(
                        SEND + " failed on mlx5_0 with IBV_WC_REM_INV_REQ_ERR (9), vendor code 0x8a; likely cause: the"
                                + " peer's receive is smaller than the send, or its queue pair's access flags forbid the operation");
    }

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "SUCCESS")
    void everyStatusIsDecoded(WorkStatus status) {
        Failure failure = new DeviceError("mlx5_0", status.number(), 0xf9).explain(SEND);

        assertThat(failure.code()).isEqualTo(status.code());
        assertThat(failure.message())
                .contains(SEND, status.symbol(), "(" + status.number() + ")", "0xf9")
                .containsPattern("likely cause: \\w+ \\w+");
    }

    @Test
    void statusOfANewerLibraryKeepsItsNumber() {
        assertThat(new DeviceError("mlx5_0", 99, 0).explain(SEND).message()).contains("status 99");
    }
}
