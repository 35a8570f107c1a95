package org.fabric.shell.info;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import org.fabric.api.ErrorCode;
import org.fabric.shell.Outcome;
import org.fabric.shell.libc.Libc;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StrerrorToolTest {
    private static Outcome run(String line) {
        return Outcome.of(new StrerrorTool(), line);
    }

    @ParameterizedTest
    @ValueSource(strings = {"11", "-11", "013", "0xb", "-0xB"})
    void systemErrorsAreThoseOfTheCLibrary(String number) {
        assertThat(run(number)).isEqualTo(new Outcome(0, Libc.INSTANCE.strerror(11) + "\n", ""));
        assertThat(run(number)).isNotEqualTo(run("12"));
    }

    @ParameterizedTest
    @CsvSource({"256, Unspecified error", "259, Error available", "-265, Truncation error", "9999, Unspecified error"})
    void ownErrorsAreThoseOfTheCTool(String number, String text) {
        assertThat(run(number).out()).isEqualTo(text + "\n");
    }

    @Test
    void everyCodeHasATextOfItsOwn() {
        assertThat(Arrays.stream(ErrorCode.values())
                        .map(code -> run("" + code.code()).out()))
                .doesNotHaveDuplicates();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "abc", "1 2", "99999999999", "-2147483648"})
    void anythingElseFails(String line) {
        assertThat(run(line).status()).isEqualTo(1);
        assertThat(run(line).err()).hasLineCount(1);
    }
}
