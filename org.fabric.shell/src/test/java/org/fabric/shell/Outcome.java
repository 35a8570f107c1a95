package org.fabric.shell;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.Strictness;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;
import org.fabric.shell.tool.Tool;

/** What a tool printed and returned. */
public record Outcome(int status, String out, String err) {
    /** Runs a tool with the words of a line. */
    public static Outcome of(Tool tool, String line) {
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        List<String> words = line.isEmpty() ? List.of() : List.of(line.split(" "));
        int status = tool.execute(words, new PrintStream(out, true, UTF_8), new PrintStream(err, true, UTF_8));
        return new Outcome(status, out.toString(UTF_8), err.toString(UTF_8));
    }

    public JsonElement json() {
        return new GsonBuilder().setStrictness(Strictness.STRICT).create().fromJson(out, JsonElement.class);
    }
}
