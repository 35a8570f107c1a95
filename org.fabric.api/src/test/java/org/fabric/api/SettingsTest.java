package org.fabric.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Invalid.assertInvalid;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class SettingsTest {
    private static final Setting<Integer> DEPTH = Setting.integer("FI_TEST_DEPTH", 4, 1, 8, "A depth");
    private static final Setting<Long> LIMIT = Setting.size("FI_TEST_LIMIT", 0, 0, Long.MAX_VALUE, "A limit");
    private static final Setting<Boolean> SWITCH = Setting.bool("FI_TEST_SWITCH", false, "A switch");
    private static final Setting<String> COLOR =
            Setting.choice("FI_TEST_COLOR", "red", List.of("red", "blue"), "A color");

    /** A test cannot set a variable of its own environment, so it borrows one. */
    private static final Setting<String> PATH = Setting.text("PATH", "default", "The search path");

    @AfterEach
    void clearProperties() {
        System.clearProperty(PATH.name());
        System.clearProperty(DEPTH.name());
    }

    @Test
    void anOverrideBeatsAPropertyWhichBeatsTheEnvironment() {
        assertThat(Settings.system().get(PATH)).isEqualTo(System.getenv("PATH"));
        System.setProperty("PATH", "property");
        assertThat(Settings.system().get(PATH)).isEqualTo("property");
        assertThat(Settings.overriding(Map.of("PATH", "override")).get(PATH)).isEqualTo("override");
    }

    @Test
    void aBlankValueCountsAsNone() {
        Settings blank = Settings.overriding(Map.of(DEPTH.name(), " "));
        assertThat(blank.get(DEPTH)).isEqualTo(4);
        assertThat(blank.text(DEPTH)).isEmpty();
        System.setProperty(DEPTH.name(), "7");
        assertThat(blank.get(DEPTH)).isEqualTo(7);
    }

    @Test
    void aBadValueDoesNotFallBackOnAGoodOne() {
        System.setProperty(DEPTH.name(), "7");
        Settings settings = Settings.overriding(Map.of(DEPTH.name(), "deep"));
        assertInvalid(() -> settings.get(DEPTH), "FI_TEST_DEPTH='deep'");
        assertThat(settings.text(DEPTH)).contains("deep");
    }

    static Stream<Arguments> goodValues() {
        return Stream.of(
                arguments(DEPTH, "1", 1),
                arguments(DEPTH, " 8 ", 8),
                arguments(DEPTH, "0x8", 8),
                arguments(DEPTH, "+08", 8),
                arguments(LIMIT, "0X1b", 27L),
                arguments(LIMIT, "010", 10L),
                arguments(LIMIT, "100", 100L),
                arguments(LIMIT, "4k", 4096L),
                arguments(LIMIT, "64 MiB", 64L << 20),
                arguments(LIMIT, "3G", 3L << 30),
                arguments(SWITCH, "Yes", true),
                arguments(SWITCH, "0", false),
                arguments(COLOR, "BLUE", "blue"));
    }

    @ParameterizedTest
    @MethodSource
    void goodValues(Setting<?> setting, String text, Object value) {
        assertThat(setting.parse(text)).isEqualTo(value);
    }

    static Stream<Arguments> aLenientSettingRefusesNothing() {
        Setting<Long> bounded = Setting.size("FI_TEST_BOUNDED", 32, 16, 64, "A limit");
        return Stream.of(
                arguments(DEPTH, "010", 8, false),
                arguments(DEPTH, "99999999999999999999", 8, true),
                arguments(DEPTH, "0", 4, true),
                arguments(DEPTH, "deep", 4, true),
                arguments(LIMIT, "-1", Long.MAX_VALUE, false),
                arguments(bounded, "-1", 64L, true),
                arguments(bounded, "0", 16L, true),
                arguments(SWITCH, "2", false, true),
                arguments(COLOR, "green", "red", true));
    }

    @ParameterizedTest
    @MethodSource
    void aLenientSettingRefusesNothing(Setting<?> setting, String text, Object value, boolean substituted) {
        assertThat(setting.lenient().parse(text)).isEqualTo(value);
        assertThat(setting.lenient().substitution(text).orElse(""))
                .matches(substituted ? setting + "='" + text + "' is taken as " + value + ": expected .*" : "");
    }

    @Test
    void namesAreThoseThatHaveAValue() {
        System.setProperty(DEPTH.name(), "7");
        assertThat(Settings.overriding(Map.of("OTHER", "1", "FI_BLANK", " ")).names())
                .contains(DEPTH.name(), "OTHER")
                .doesNotContain("FI_BLANK", "PATH");
    }

    static Stream<Arguments> badValues() {
        return Stream.of(
                arguments(DEPTH, "0", "from 1 to 8"),
                arguments(DEPTH, "9", "from 1 to 8"),
                arguments(DEPTH, "99999999999", "from 1 to 8"),
                arguments(LIMIT, "-1", "number of bytes"),
                arguments(LIMIT, "1t", "k, m or g"),
                arguments(LIMIT, "17179869184g", "number of bytes"),
                arguments(SWITCH, "maybe", "on/off"),
                arguments(COLOR, "green", "red, blue"));
    }

    @ParameterizedTest
    @MethodSource
    void badValues(Setting<?> setting, String text, String expected) {
        assertInvalid(() -> setting.parse(text), setting.name() + "='" + text + "'", expected);
    }
}
