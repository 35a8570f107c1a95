package org.fabric.shell.info;

import java.io.PrintStream;
import java.util.List;
import java.util.stream.IntStream;

/** Rows of text in columns as wide as their longest cell. */
final class Table {
    private Table() {}

    static void print(PrintStream out, List<List<String>> rows) {
        StringBuilder format = new StringBuilder();
        IntStream.range(0, rows.get(0).size() - 1)
                .map(column -> rows.stream()
                        .mapToInt(row -> row.get(column).length())
                        .max()
                        .orElseThrow())
                .forEach(width -> format.append("%-").append(width).append("s  "));
        rows.forEach(row -> out.printf(format + "%s%n", row.toArray()));
    }
}
