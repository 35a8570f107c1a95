package org.fabric.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.fabric.api.Capability.MSG;
import static org.fabric.core.FakeProvider.offer;
import static org.fabric.core.FakeProvider.provider;
import static org.fabric.core.Registries.assertFails;
import static org.fabric.core.Registries.registryOf;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.api.Explanation;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.Fabric;
import org.fabric.api.FabricException;
import org.fabric.api.FabricProvider;
import org.fabric.api.FabricRegistry;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.ProviderInfo;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class BrokenProviderTest {
    static Stream<Arguments> failuresToOffer() {
        return Stream.of(
                arguments(new IllegalStateException("bug"), "it failed: java.lang.IllegalStateException: bug"),
                arguments(new AssertionError("bug"), "it failed: java.lang.AssertionError: bug"),
                arguments(new IOException("undeclared"), "it failed: java.io.IOException: undeclared"),
                arguments(new FabricException(ErrorCode.NO_DEVICE, "no device"), "no device"),
                arguments(
                        new UnsatisfiedLinkError("libefa.so.1"),
                        "it cannot be loaded: java.lang.UnsatisfiedLinkError: libefa.so.1"),
                arguments(
                        new ExceptionInInitializerError(new IllegalStateException("bug")),
                        "it cannot be loaded: java.lang.ExceptionInInitializerError, caused by java.lang.IllegalStateException: bug"));
    }

    @ParameterizedTest
    @MethodSource
    void failuresToOffer(Throwable thrown, String reason) {
        Absence.Kind kind = thrown instanceof FabricException ? Absence.Kind.UNAVAILABLE : Absence.Kind.BROKEN;
        assertThat(absenceOf(new FakeProvider("bad", 9, () -> raise(thrown))))
                .isEqualTo(new Absence("bad", kind, reason));
    }

    @Test
    void nullOffersAreAFailure() {
        assertThat(absenceOf(new FakeProvider("bad", 9, () -> null)).reason()).contains("offers() returned null");
    }

    @Test
    void aProviderThatCannotDescribeItselfIsNamedByItsClass() {
        FakeProvider broken = new FakeProvider("bad", 9, () -> Offers.none("unreached")) {
            @Override
            public List<Setting<?>> settings() {
                throw new NoClassDefFoundError("jnr/ffi/Runtime");
            }
        };
        assertThat(absenceOf(broken).toString())
                .startsWith(broken.getClass().getName())
                .endsWith("jnr/ffi/Runtime");
        assertThat(registryOf(broken, provider("good", 0)).providers())
                .extracting(ProviderInfo::name)
                .containsExactly("good");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "Shm", "a;b", "a,b", "^a", "a b"})
    void aNameThatNoFilterCouldSelectIsRefused(String name) {
        assertThat(absenceOf(provider(name, 9)).reason()).startsWith("its name '" + name + "' must be");
    }

    @Test
    void aFailureOfTheJvmIsNotSwallowed() {
        FabricRegistry registry = registryOf(new FakeProvider("bad", 0, () -> raise(new InternalError("jvm"))));
        assertThatThrownBy(() -> registry.find(Hints.any())).isInstanceOf(InternalError.class);
    }

    @Test
    void aFailureToOpenIsAlwaysAFabricException() {
        assertFails(ErrorCode.NO_MEMORY, () -> open(new FabricException(ErrorCode.NO_MEMORY, "full")), "full");
        assertFails(
                ErrorCode.OTHER, () -> open(new UnsatisfiedLinkError("libefa.so.1")), "cannot open bad", "libefa.so.1");
    }

    private static void open(Throwable thrown) {
        FakeProvider broken = new FakeProvider("bad", 0, () -> Offers.none("unreached")) {
            @Override
            public Fabric openFabric(Info info, Settings settings) {
                return raise(thrown);
            }
        };
        registryOf(broken).openFabric(offer("bad", MSG).build());
    }

    /** Also asserts that the broken provider hides none before or after it. */
    private static Absence absenceOf(FabricProvider broken) {
        Explanation explanation =
                registryOf(provider("a", 0), broken, provider("z", 0)).explain(Hints.any());
        assertThat(explanation.matches())
                .extracting(match -> match.info().provider())
                .containsExactly("a", "z");
        assertThat(explanation.absences()).hasSize(1);
        return explanation.absences().get(0);
    }

    @SuppressWarnings("unchecked")
    private static <T, X extends Throwable> T raise(Throwable thrown) throws X {
        throw (X) thrown;
    }
}
