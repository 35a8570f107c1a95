package org.fabric.itest.conformance;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * A test that runs for every entry of the registry that has what it needs. On a class, it adds needs to each test.
 *
 * <p>The parameters say how it runs. A {@link Pair} runs it with its far side in a thread, and again in another
 * process; or in one domain, if the entry reaches no other. A {@link Node} runs it in this thread. An enum runs it once
 * for each constant that the entry supports.
 */
@Target({ElementType.METHOD, ElementType.TYPE})
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(ConformanceExtension.class)
@interface Conformance {
    /** The types of endpoint that the test is for; RDM and MSG if neither it nor its class names any. */
    EndpointType[] on() default {};

    /** The capabilities that the test uses, and so covers. */
    Capability[] needs() default {};

    Trait[] given() default {};

    /** On a class: whether it runs for entries that differ from an earlier one only in device or address format. */
    boolean everywhere() default false;
}
