package org.fabric.itest.efa;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the emulated devices have carried: a witness that depends on no provider's statistics. */
record Trace(Path file) {
    private static final Pattern DONE = Pattern.compile("from=(\\S+) .* op=([a-z]+)\\S* length=(\\d+) status=0 ");

    /** Returns the requests that succeeded, of the operation {@code send}, {@code read} or {@code write}. */
    List<Request> of(String operation) throws IOException {
        return Files.readAllLines(file).stream()
                .map(DONE::matcher)
                .filter(Matcher::lookingAt)
                .filter(line -> line.group(2).equals(operation))
                .map(line -> new Request(line.group(1), Long.parseLong(line.group(3))))
                .toList();
    }

    /** Returns how many queue pairs have carried out an operation. */
    long initiators(String operation) throws IOException {
        return of(operation).stream().map(Request::initiator).distinct().count();
    }

    record Request(String initiator, long length) {}
}
