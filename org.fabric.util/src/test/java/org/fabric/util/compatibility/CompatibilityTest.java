package org.fabric.util.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;
import org.fabric.util.progress.Internal;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The check behind {@link ReleasedApiTest} tells a break from a harmless change. Each row is a before and an after. */
class CompatibilityTest {
    private static final JavaCompiler JAVAC = ToolProvider.getSystemJavaCompiler();

    /** Shared, so that the class path is indexed only once. */
    @AutoClose
    private static final JavaFileManager FILES = JAVAC.getStandardFileManager(null, null, null);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            public class A {} | class A {} | A: class is gone
            public class A {} | @Internal public class A {} | A: class is gone
            public class A {} | public final class A {} | extensible is gone
            public class A {} | public abstract class A {} | new() has become [protected]
            public class A { public void f() {} } | public class A { public final void f() {} } | has become [final]
            public class A { public void f() {} } | public class A { public static void f() {} } | f() void is gone
            public class A { public void f() {} } | public class A { @Internal public void f() {} } | f() void is gone
            public class A { public void f() {} } | public class A { public void f() throws Exception {} } | is gone
            public class A { public static final int N = 1; } | public class A { public static final int N = 2; } | = 1 is gone
            public class A implements Cloneable {} | public class A {} | extends Cloneable is gone
            class B { public int n; } public class A extends B {} | public class A {} | A: n int is gone
            public enum A { X, Y } | public enum A { X } | Y p.Outer.A is gone
            public record A(int x) {} | public record A(int x, int y) { public A(int x) { this(x, 0); } } | components x is gone
            public interface A { Class<Long> f(); } | public interface A { Class<Byte> f(); } | Class<Long> is gone
            public interface A { default void f() {} } | public interface A { void f(); } | has become [abstract]
            public interface A {} | public interface A { void f(); } | needs a default
            public interface A {} | public interface A { @Internal void f(); } | needs a default
            public interface A {} | public interface A extends Runnable {} | needs a default
            public abstract class A {} | public abstract class A { abstract void f(); } | needs a default
            public abstract class A {} | abstract class B { abstract void f(); } public abstract class A extends B {} | needs a default
            """)
    void aBreakIsNamed(String before, String after, String expected) throws IOException {
        assertThat(breaks(before, after)).anyMatch(found -> found.contains(expected));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            public interface A { void f(); } | public interface A { default void f() {} default void g() {} }
            public interface A { void f(); } | public interface B { void f(); } public interface A extends B {}
            public class A { protected final void f() {} } | public class A { public void f() {} }
            public class A { void f() {} @Internal public void g() {} } | public class A {}
            public class A { public void f() {} } | @Internal public class B { public void f() {} } public class A extends B {}
            @Internal public class B { public void f() {} } public class A extends B {} | public class A {}
            class B {} public class A extends B {} | public class A {}
            public abstract class A { A() {} } | public abstract class A { A() {} public abstract void f(); }
            public record A(int x) { @Internal public A {} } | public record A(int x, int y) { @Internal public A {} }
            @Internal public abstract class B implements Cloneable {} public final class A extends B { A() {} public void f() {} } | public abstract class A implements Cloneable { @Internal protected A() {} public abstract void f(); protected abstract void g(); }
            public enum A { X } | public enum A { X, Y }
            """)
    void aHarmlessChangePasses(String before, String after) throws IOException {
        assertThat(breaks(before, after)).isEmpty();
    }

    private static List<String> breaks(String before, String after) throws IOException {
        List<Declaration> listing = compile(before).promised().stream()
                .map(declaration -> Declaration.parse(declaration.toString()))
                .toList();
        return Compatibility.breaks(listing, compile(after));
    }

    private static Api compile(String types) throws IOException {
        JavaFileObject source = new SimpleJavaFileObject(URI.create("Outer.java"), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return "package p; import %s; public class Outer { %s }".formatted(Internal.class.getName(), types);
            }
        };
        DiagnosticCollector<JavaFileObject> errors = new DiagnosticCollector<>();
        JavacTask compiler =
                (JavacTask) JAVAC.getTask(null, FILES, errors, List.of("-proc:none"), null, List.of(source));
        compiler.analyze();
        assertThat(errors.getDiagnostics()).isEmpty();
        return new Api(compiler, List.of("p"));
    }
}
