package org.fabric.shell.deploy;

import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Says why a file has not taken effect, once for each cause until the file changes. */
final class Warnings {
    private static final Logger LOG = LoggerFactory.getLogger(Deployer.LOGGER);

    private final Map<String, Set<String>> givenByFile = new HashMap<>();

    void warn(Path file, String cause) {
        warn(file.toString(), cause);
    }

    void warn(String file, String cause) {
        if (givenByFile.computeIfAbsent(file, unused -> new HashSet<>()).add(cause)) {
            LOG.warn("{}: {}", file, cause);
        }
    }

    void warn(String file, String cause, Throwable failure) {
        LOG.debug("{}: {}", file, cause, failure);
        Throwable reason = failure.getCause();
        // The message of such an exception may be no more than the path.
        String text = failure instanceof FileSystemException ? failure.toString() : failure.getMessage();
        warn(file, cause + ": " + text + (reason == null ? "" : " (" + reason + ")"));
    }

    void forget(Path file) {
        givenByFile.remove(file.toString());
    }
}
