package org.fabric.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.api.Invalid.assertInvalid;

import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Properties;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class ConstantsTest {
    /** Every enum that has names in libfabric, found in the build's output so that a new one cannot be forgotten. */
    static List<Class<?>> symbolicEnums() throws Exception {
        Path directory =
                Path.of(Symbolic.class.getResource("Symbolic.class").toURI()).getParent();
        List<Class<?>> enums = new ArrayList<>();
        try (Stream<Path> files = Files.list(directory)) {
            for (Path file : files.sorted().toList()) {
                Class<?> type = Class.forName(
                        "org.fabric.api." + file.getFileName().toString().replace(".class", ""));
                if (type.isEnum() && Symbolic.class.isAssignableFrom(type)) {
                    enums.add(type);
                }
            }
        }
        assertThat(enums).contains(Capability.class, Mode.class, ErrorCode.class);
        return enums;
    }

    @ParameterizedTest
    @MethodSource("symbolicEnums")
    void valuesEqualThoseOfLibfabric(Class<?> type) throws Exception {
        Properties libfabric = new Properties();
        try (InputStream table = getClass().getResourceAsStream("libfabric-2.6.properties")) {
            libfabric.load(table);
        }
        for (Object constant : type.getEnumConstants()) {
            String symbol = ((Symbolic) constant).symbol();
            long value = constant instanceof Flag flag
                    ? flag.bit()
                    : (int) type.getMethod("code").invoke(constant);
            assertThat("0x" + Long.toHexString(value)).as(symbol).isEqualTo(libfabric.getProperty(symbol));
        }
    }

    @ParameterizedTest
    @MethodSource("symbolicEnums")
    <E extends Enum<E> & Symbolic> void everyConstantParsesFromBothOfItsNames(Class<E> type) {
        for (E constant : type.getEnumConstants()) {
            assertThat(Symbols.parse(type, constant.symbol())).isSameAs(constant);
            assertThat(Symbols.parse(
                            type, constant.symbol().substring("FI_".length()).toLowerCase(Locale.ROOT)))
                    .isSameAs(constant);
            assertThat(Symbols.parse(type, constant.name())).isSameAs(constant);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aDomainCapabilityHasTheBitOfItsCapability(DomainCapability domainCap) {
        assertThat(domainCap.capability().bit()).isEqualTo(domainCap.bit());
    }

    @Test
    void masksConvertBothWays() {
        assertThat(Flag.toBits(EnumSet.of(Capability.MSG, Capability.TAGGED))).isEqualTo(0xa);
        assertThat(Flag.fromBits(Capability.class, 0xa)).containsExactly(Capability.MSG, Capability.TAGGED);
        assertThat(Flag.fromBits(Mode.class, 0)).isEmpty();
        Set<Ordering> all = EnumSet.allOf(Ordering.class);
        assertThat(Flag.fromBits(Ordering.class, Flag.toBits(all))).isEqualTo(all);
    }

    @Test
    void aMaskWithForeignBitsIsRefused() {
        assertInvalid(
                () -> Flag.fromBits(Mode.class, Mode.CONTEXT.bit() | Capability.PEER.bit()),
                "bits 0x80000000000 ",
                "not a mode");
        assertInvalid(() -> Flag.fromBits(Capability.class, Long.MIN_VALUE), "0x8000000000000000");
    }

    @Test
    void errorNumbersMapToTheirConstants() {
        assertThat(ErrorCode.values()).allMatch(code -> ErrorCode.of(code.code()) == code);
        assertThat(ErrorCode.of(9999)).isEqualTo(ErrorCode.OTHER);
    }
}
