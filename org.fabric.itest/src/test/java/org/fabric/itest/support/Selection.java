package org.fabric.itest.support;

import static org.junit.platform.engine.discovery.DiscoverySelectors.selectPackage;

import java.util.List;
import java.util.regex.Pattern;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.EngineFilter;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;

/** The tests that a {@link Suite}'s arguments choose. */
final class Selection {
    private final List<Term> terms;

    Selection(List<String> selectors) {
        terms = selectors.stream().map(Term::parse).toList();
    }

    LauncherDiscoveryRequestBuilder request() {
        ClassNameFilter classes = name -> FilterResult.includedIf(terms.stream()
                .anyMatch(term -> !term.negated && term.type.matcher(name).matches()));
        PostDiscoveryFilter methods = test -> FilterResult.includedIf(includes(test));
        return LauncherDiscoveryRequestBuilder.request()
                .selectors(selectPackage("org.fabric.itest"))
                .filters(EngineFilter.includeEngines("junit-jupiter", "junit-vintage"), classes, methods);
    }

    private boolean includes(TestDescriptor test) {
        if (!(test.getSource().orElse(null) instanceof MethodSource method)) {
            return true;
        }
        List<Term> matching =
                terms.stream().filter(term -> term.matches(method)).toList();
        return !matching.isEmpty() && matching.stream().noneMatch(Term::negated);
    }

    private record Term(boolean negated, Pattern type, Pattern method) {
        static Term parse(String text) {
            String[] parts = text.replaceFirst("^!", "").split("#", 2);
            return new Term(
                    text.startsWith("!"),
                    Pattern.compile("(.*\\.)?" + regex(parts[0])),
                    Pattern.compile(regex(parts.length > 1 ? parts[1] : "*")));
        }

        boolean matches(MethodSource test) {
            return type.matcher(test.getClassName()).matches()
                    && method.matcher(test.getMethodName()).matches();
        }

        private static String regex(String glob) {
            return Pattern.quote(glob).replace("*", "\\E\\w*\\Q");
        }
    }
}
