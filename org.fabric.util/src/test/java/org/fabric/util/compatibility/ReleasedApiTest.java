package org.fabric.util.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;

/** The API and the toolkit's stable packages still offer all that {@code cnf/released-api.txt} lists. */
class ReleasedApiTest {
    private static final List<String> STABLE_PACKAGES = List.of(
            "org.fabric.api",
            "org.fabric.util.domain",
            "org.fabric.util.endpoint",
            "org.fabric.util.memory",
            "org.fabric.util.progress",
            "org.fabric.util.settings");

    @Test
    void aProgramWrittenAgainstTheLastReleaseStillCompilesAndLinks() throws IOException {
        Path root = Path.of(System.getProperty("fabric.root"));
        JavacTask compiler =
                (JavacTask) ToolProvider.getSystemJavaCompiler().getTask(null, null, null, null, null, null);
        Api current = new Api(compiler, STABLE_PACKAGES);

        // A release copies this file over the listing.
        Files.write(
                root.resolve("org.fabric.util/target/api.txt"),
                current.promised().stream().map(Declaration::toString).toList());

        List<Declaration> released = Files.readAllLines(root.resolve("cnf/released-api.txt")).stream()
                .map(Declaration::parse)
                .toList();
        assertThat(released).isNotEmpty();
        assertThat(Compatibility.breaks(released, current)).isEmpty();
    }
}
