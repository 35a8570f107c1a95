package org.fabric.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Capability.HMEM;
import static org.fabric.api.Capability.MSG;
import static org.fabric.api.Capability.TAGGED;
import static org.fabric.api.Invalid.assertInvalid;

import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SymbolsTest {
    @ParameterizedTest
    @ValueSource(strings = {"FI_MSG,FI_TAGGED", "FI_MSG|FI_TAGGED", "tagged, Msg", " fi_msg | TAGGED, msg,"})
    void setsAreJoinedByCommasOrBars(String text) {
        assertThat(Symbols.parseSet(Capability.class, text)).containsExactly(MSG, TAGGED);
    }

    @Test
    void blankTextIsTheEmptySet() {
        assertThat(Symbols.parseSet(Mode.class, " ")).isEmpty();
    }

    @Test
    void theKindsOwnPrefixIsOptional() {
        assertThat(Symbols.parse(EndpointType.class, "msg")).isEqualTo(EndpointType.MSG);
        assertThat(Symbols.parse(RegistrationMode.class, "virt_addr")).isEqualTo(RegistrationMode.VIRTUAL_ADDRESS);
    }

    @Test
    void aNameOfAnotherKindIsToldApart() {
        assertInvalid(() -> Symbols.parseSet(Mode.class, "FI_CONTEXT,FI_PEER"), "FI_PEER is a capability, not a mode");
        assertInvalid(() -> Symbols.parse(Capability.class, "context"), "FI_CONTEXT is a mode, not a capability");
    }

    @ParameterizedTest
    @CsvSource({"FI_TAGED, FI_TAGGED", "rmaa, FI_RMA", "FI_MGS, FI_MSG", "remote-comm, FI_REMOTE_COMM"})
    void aMisspellingGetsTheNearestName(String typed, String meant) {
        assertInvalid(() -> Symbols.parse(Capability.class, typed), "'" + typed + "'", "did you mean " + meant + "?");
    }

    @Test
    void nearestIgnoresCaseAndTheOrderOfCandidates() {
        assertThat(Symbols.nearest("SMH", List.of("tcp", "shm", "efa"))).contains("shm");
        assertThat(Symbols.nearest("x", List.of("b", "a"))).contains("a");
        assertThat(Symbols.nearest("x", List.of())).isEmpty();
    }

    @Test
    void setsPrintInTheOrderOfTheirBits() {
        assertThat(Symbols.format(Set.of(HMEM, TAGGED, MSG))).isEqualTo("[ FI_MSG, FI_TAGGED, FI_HMEM ]");
    }
}
