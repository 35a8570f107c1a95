package org.fabric.itest.conformance;

import java.util.List;
import java.util.stream.Stream;
import org.fabric.itest.support.Scale;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;
import org.opentest4j.TestAbortedException;

/** Runs each {@link Case} of a {@link Conformance} test, and supplies its parameters. */
final class ConformanceExtension implements TestTemplateInvocationContextProvider {
    @Override
    public boolean supportsTestTemplate(ExtensionContext context) {
        return true;
    }

    @Override
    public boolean mayReturnZeroTestTemplateInvocationContexts(ExtensionContext context) {
        return true;
    }

    @Override
    public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(ExtensionContext context) {
        Conformance ofClass = context.getRequiredTestClass().getAnnotation(Conformance.class);
        return (ofClass != null && ofClass.everywhere() && !Scale.isBrief() ? Entry.all() : Entry.distinct())
                .flatMap(entry -> Case.of(context.getRequiredTestMethod(), entry.info()).stream()
                        .map(run -> new Invocation(entry, run)));
    }

    private static final class Invocation
            implements TestTemplateInvocationContext, ParameterResolver, AfterEachCallback {
        private final Entry entry;
        private final Case run;
        private Node node;

        Invocation(Entry entry, Case run) {
            this.entry = entry;
            this.run = run;
        }

        @Override
        public String getDisplayName(int index) {
            return entry.info() + " " + run.choices();
        }

        @Override
        public List<Extension> getAdditionalExtensions() {
            return List.of(this);
        }

        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            Class<?> type = parameter.getParameter().getType();
            return type == Node.class || Case.isChosen(type);
        }

        @Override
        public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
            Class<?> type = parameter.getParameter().getType();
            if (type == Node.class) {
                node = new Node(entry, new Setup(), () -> {});
                return node;
            }
            if (type == Pair.class) {
                FarProcess process = context.getRoot()
                        .getStore(ExtensionContext.Namespace.GLOBAL)
                        .getOrComputeIfAbsent(FarProcess.class);
                return new Pair(entry, run.choice(Pair.Placement.class), run.deviceEnds(), process);
            }
            return run.choice(type);
        }

        @Override
        public void afterEach(ExtensionContext context) {
            try (Node used = node) {
                Throwable ending = context.getExecutionException().orElse(null);
                if (ending instanceof TestAbortedException) {
                    return;
                }
                if (ending != null) {
                    // Maven's summary gives only the number of a run.
                    System.err.println(
                            "Failed: " + context.getRequiredTestMethod().getName() + " on " + getDisplayName(0));
                } else if (used != null) {
                    used.assertAllRead();
                }
            }
        }
    }
}
