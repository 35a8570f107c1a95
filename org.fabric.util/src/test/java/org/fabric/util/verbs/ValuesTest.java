package org.fabric.util.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Errno;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What needs no device. */
class ValuesTest {
    private static final DeviceAttributes LIMITS = new DeviceAttributes(
            0, 1, 1, 1, 1, 1, 1, 4321, 1 << 30, new DeviceAttributes.QueuePairLimits(1, 1, 1, 1, 1, false));

    @Test
    void remoteChangesBringLocalWrite() {
        assertThat(DeviceAccess.flags(Set.of(DeviceAccess.REMOTE_WRITE))).isEqualTo(0b0011);
        assertThat(DeviceAccess.flags(Set.of(DeviceAccess.REMOTE_ATOMIC))).isEqualTo(0b1001);
        assertThat(DeviceAccess.flags(Set.of(DeviceAccess.REMOTE_READ))).isEqualTo(0b0100);
    }

    @ParameterizedTest
    @CsvSource({
        "fe8000000000000063dc4c8601ec8c00, fe80::63dc:4c86:1ec:8c00",
        "00000000000000000000ffff7f000001, ::ffff:7f00:1",
        "00000000000000000000000000000000, ::",
        "00100000000100020003000400050000, 10:0:1:2:3:4:5:0"
    })
    void gidIsInNetworkOrderInAnyBuffer(String hex, String text) {
        byte[] bytes = HexFormat.of().parseHex(hex);
        for (ByteOrder order : List.of(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)) {
            Gid gid = Gid.read(ByteBuffer.wrap(bytes).order(order), 0);
            byte[] written = new byte[Gid.SIZE];
            gid.write(ByteBuffer.wrap(written).order(order), 0);
            assertThat(gid).hasToString(text);
            assertThat(written).isEqualTo(bytes);
        }
    }

    @Test
    void statusesAreDecoded() {
        assertThat(WorkStatus.of(9)).hasToString("IBV_WC_REM_INV_REQ_ERR (9)");
        assertThat(WorkStatus.of(9).likelyCause()).contains("smaller than the send", "access flags");
        assertThat(WorkStatus.of(11).likelyCause()).contains("smaller than the send");
        assertThat(List.of(WorkStatus.of(-1), WorkStatus.of(99))).containsOnly(WorkStatus.GENERAL);
    }

    @ParameterizedTest
    @CsvSource({
        Errno.ENOMEM + ", 5000,       65536, NO_MEMORY,     may lock 65536 bytes",
        Errno.EPERM + ",  5000,       0,     NO_MEMORY,     may lock 0 bytes",
        Errno.ENOMEM + ", 5000,       -1,    NO_MEMORY,     at most 4321 registrations",
        Errno.ENOMEM + ", 2000000000, 65536, TOO_BIG,       largest registration is 1073741824",
        Errno.EFAULT + ", 5000,       65536, BAD_ADDRESS,   cannot pin",
        Errno.EPERM + ",  5000,       65536, NOT_PERMITTED, cannot register"
    })
    void refusedRegistrationGivesTheNumbers(int errno, long length, long lockLimit, ErrorCode code, String cause) {
        FabricException refusal = ProtectionDomain.refusal(errno, length, "efa_7", LIMITS, lockLimit);
        assertThat(refusal.code()).isEqualTo(code);
        assertThat(refusal.getMessage()).contains(length + " bytes", "efa_7", cause);
    }
}
