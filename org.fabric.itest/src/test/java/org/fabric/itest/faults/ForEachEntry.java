package org.fabric.itest.faults;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.fabric.api.EndpointType;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A test that runs for each {@link Entry}, its first parameter, and for each constant of its other parameters. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@ParameterizedTest(name = "{arguments}", allowZeroInvocations = true)
@MethodSource("org.fabric.itest.faults.Stage#cases")
@interface ForEachEntry {
    EndpointType[] on() default {EndpointType.RDM, EndpointType.MSG};

    /** Whether it opens endpoints at given addresses. EFA's are the device's to pick, and never recur. */
    boolean choosingAddresses() default false;
}
