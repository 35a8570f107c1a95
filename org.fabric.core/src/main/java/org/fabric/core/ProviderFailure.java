package org.fabric.core;

import java.util.ServiceConfigurationError;
import java.util.function.Supplier;
import org.fabric.api.Explanation.Absence;
import org.fabric.api.FabricException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Something that a provider's code threw. It is checked, so that no caller lets one provider hide the others. */
final class ProviderFailure extends Exception {
    private static final Logger LOG = LoggerFactory.getLogger(ProviderFailure.class);

    private final String reason;

    private ProviderFailure(String reason, Throwable cause) {
        super(reason, cause);
        this.reason = reason;
    }

    /** Runs a provider's code. Only errors of the JVM itself, such as a lack of memory, pass through. */
    static <T> T guard(Supplier<T> call) throws ProviderFailure {
        try {
            return call.get();
        } catch (Exception | LinkageError | AssertionError | ServiceConfigurationError | StackOverflowError e) {
            throw of(e);
        }
    }

    static ProviderFailure of(Throwable thrown) {
        if (thrown instanceof FabricException refusal) {
            return new ProviderFailure(refusal.getMessage(), thrown);
        }
        boolean linking = thrown instanceof LinkageError || thrown instanceof ServiceConfigurationError;
        // ExceptionInInitializerError and its like say nothing themselves.
        String cause = thrown.getCause() == null ? "" : ", caused by " + thrown.getCause();
        return new ProviderFailure((linking ? "it cannot be loaded: " : "it failed: ") + thrown + cause, thrown);
    }

    String reason() {
        return reason;
    }

    /** A FabricException is a refusal, such as of a name that does not resolve, and not a fault of the provider. */
    boolean isRefusal() {
        return getCause() instanceof FabricException;
    }

    /** Logs the failure and returns it as text, since the exception would pin the provider's class loader. */
    Absence report(String provider) {
        if (!isRefusal()) {
            LOG.warn("Provider {} is left out: {}", provider, reason);
        }
        LOG.debug("Provider {} threw", provider, getCause());
        return new Absence(provider, Absence.Kind.BROKEN, reason);
    }
}
