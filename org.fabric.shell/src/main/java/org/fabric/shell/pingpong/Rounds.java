package org.fabric.shell.pingpong;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.Arrays;
import java.util.HexFormat;
import org.fabric.shell.pair.ControlChannel;

/**
 * What is said on the control connection around the round trips of each size.
 *
 * <pre>
 *          client                                          server
 * before   "q\0"                                     ->
 *                                                    &lt;-    "a\0"
 * after    messages received, in decimal,
 *          padded with zero bytes to 10              ->
 *                                                    &lt;-    "cnt ok\0"
 * </pre>
 */
final class Rounds {
    private static final int COUNT_LENGTH = 10;

    private final ControlChannel control;
    private final boolean client;
    private final Runnable progress;

    Rounds(ControlChannel control, boolean client, Runnable progress) {
        this.control = control;
        this.client = client;
        this.progress = progress;
    }

    void begin() throws InterruptedException {
        converse(terminated("q"), "the start of a round", terminated("a"));
    }

    void end(int messages) throws InterruptedException {
        byte[] count = Arrays.copyOf(Integer.toString(messages).getBytes(US_ASCII), COUNT_LENGTH);
        converse(count, "the end of a round of " + messages, terminated("cnt ok"));
    }

    private void converse(byte[] question, String subject, byte[] answer) throws InterruptedException {
        if (client) {
            control.write(question);
            expect(answer, "its answer to " + subject);
        } else {
            expect(question, subject);
            control.write(answer);
        }
    }

    private void expect(byte[] field, String what) throws InterruptedException {
        byte[] actual = control.read(field.length, what, progress);
        if (!Arrays.equals(actual, field)) {
            throw ControlChannel.violation(
                    "sent the bytes " + HexFormat.of().formatHex(actual) + " in place of " + what);
        }
    }

    static byte[] terminated(String text) {
        return (text + '\0').getBytes(US_ASCII);
    }
}
