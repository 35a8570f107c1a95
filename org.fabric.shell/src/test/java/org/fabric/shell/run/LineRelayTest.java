package org.fabric.shell.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Lines stay whole, but a line that stays unfinished is not held back for ever. */
@Timeout(30)
class LineRelayTest {
    private final ByteArrayOutputStream shown = new ByteArrayOutputStream();
    private final PrintStream terminal = new PrintStream(shown, false, UTF_8);

    @Test
    void promptsAppearWhileTheRankWaitsForTheirAnswers() throws Exception {
        Pipe rank = Pipe.open();
        LineRelay relay = relay(rank, Duration.ofMillis(20));
        print(rank, "Welcome\nName: ");
        await("Welcome\nName: ");
        print(rank, "Age: ");
        await("Welcome\nName: Age: ");
        rank.sink().close();
        relay.awaitEnd();
        assertThat(shown.toString(UTF_8)).isEqualTo("Welcome\nName: Age: ");
    }

    @Test
    void anotherRankDoesNotCutIntoALine() throws Exception {
        Pipe slow = Pipe.open();
        Pipe quick = Pipe.open();
        LineRelay relay = relay(slow, Duration.ofHours(1));
        relay(quick, Duration.ofHours(1));
        print(slow, "one\nthr");
        await("one\n");
        print(quick, "two\n");
        quick.sink().close();
        await("one\ntwo\n");
        print(slow, "ee\nend");
        slow.sink().close();
        relay.ended.join();
        assertThat(shown.toString(UTF_8)).isEqualTo("one\ntwo\nthree\nend");
    }

    private LineRelay relay(Pipe rank, Duration patience) {
        return new LineRelay(Channels.newInputStream(rank.source()), terminal, patience);
    }

    private static void print(Pipe rank, String text) throws IOException {
        rank.sink().write(UTF_8.encode(text));
    }

    private void await(String text) throws InterruptedException {
        while (shown.size() < text.length()) {
            Thread.sleep(5);
        }
        assertThat(shown.toString(UTF_8)).isEqualTo(text);
    }
}
