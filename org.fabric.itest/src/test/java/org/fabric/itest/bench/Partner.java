package org.fabric.itest.bench;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;

/** The other process of a benchmark. The script joins the standard input of each to the other's standard output. */
final class Partner {
    private final BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

    /** Trades a line of text with it. */
    String swap(String text) {
        System.out.println(text);
        try {
            String answer = input.readLine();
            if (answer == null) {
                throw new IOException("the other process has gone");
            }
            return answer;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
