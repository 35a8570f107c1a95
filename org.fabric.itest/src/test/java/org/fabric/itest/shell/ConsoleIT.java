package org.fabric.itest.shell;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.itest.shell.Terminal.Job;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The interactive shell in a real terminal: tmux, on a socket of the test's own. */
class ConsoleIT {
    private static final String PROMPT = "^g! \\z";

    @RegisterExtension
    final Terminal terminal = new Terminal();

    private List<String> tmux = List.of();
    private String screen = "";

    @AfterEach
    void endTmux() throws Exception {
        System.err.print(screen); // Empty unless the test has failed.
        if (!tmux.isEmpty()) {
            tmux("kill-server");
        }
    }

    @Test
    @Timeout(180)
    void aPersonCompletesEditsRecallsAndInterrupts() throws Exception {
        Path fabric =
                Distribution.unpack(terminal.directory.resolve("unpacked")).resolve("bin/fabric");
        terminal.addJavaOptions("-Duser.home=" + terminal.directory);
        Files.writeString(terminal.directory.resolve(".gogo.history"), "1:echo from last time\n");
        tmux = List.of(Rig.program("tmux").toString(), "-f", "/dev/null", "-S", terminal.directory + "/tmux");
        tmux(
                "new-session",
                "-d",
                "-x",
                "200",
                "-y",
                "200",
                "sh",
                "-c",
                "trap : INT; \"$0\"; echo ended $?; cat",
                fabric.toString());
        see(PROMPT);

        type("Up", "Enter");
        see("^from last time\n" + PROMPT);
        type("fi_stre", "Tab", "26", "C-a", "C-e", "Left", "Right", "5", "Enter");
        see("^Truncation error\n" + PROMPT);
        type("fi_stat --j", "Tab", "Enter");
        see("^g! fi_stat --json.*\n\\[]\n" + PROMPT);
        type("help fi_stat", "Enter");
        see("^fi_stat - list the open endpoints(?s:.*)" + PROMPT);

        interruptTraffic(fabric);
        interruptOutput();

        type("C-d");
        see("^ended 0$");
        assertThat(terminal.directory.resolve(".gogo.history")).content().contains("fi_strerror 265");
        screen = "";
    }

    /** The client is outside the terminal, so only the server gets the signal. */
    private void interruptTraffic(Path fabric) throws Exception {
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        String endless = "fi_pingpong -p shm -S 8 -I 1000000000 --timeout 100 ";
        type(endless + "-v -s 127.0.0.1 -B " + port + " &", "Enter");
        see("listening on");
        terminal.launcher = List.of(fabric.toString());
        Job client = terminal.start(endless + "-P " + port + " 127.0.0.1");
        Terminal.await(() -> ask("fi_stat").matches("(?s).*\nshm +shm +RDM +[1-9].*"));

        type("fg", "Enter");
        see("^\\[1] +foreground");
        type("C-c", "C-c", "C-c");
        assertThat(client.finish().status()).isEqualTo(ErrorCode.PEER_GONE.code());
        assertThat(ask("fi_stat")).contains("no endpoint is open");
    }

    private void interruptOutput() throws Exception {
        type("C-l", "while { true } { echo again }", "Enter");
        see("^again$");
        type("C-c");
        see("InterruptedException(?s:.*)g! ");
        type("half a line");
        see("half a line$");
        type("C-c");
        see("half a line.*\n" + PROMPT);
        assertThat(ask("fi_strerror 265")).contains("Truncation error");
    }

    /** Runs a command on an empty screen, and returns the screen. */
    private String ask(String command) throws Exception {
        String mark = "mark" + System.nanoTime();
        type("C-l", command + "; echo " + mark, "Enter");
        see("^" + mark + "$");
        return screen;
    }

    private void type(String... keys) throws Exception {
        for (String key : keys) {
            tmux("send-keys", key);
        }
    }

    private void see(String pattern) throws Exception {
        Terminal.await(() -> shows(pattern));
    }

    private boolean shows(String pattern) throws Exception {
        screen = tmux("capture-pane", "-p").stripTrailing() + " ";
        return Pattern.compile(pattern.replace("$", " *$"), Pattern.MULTILINE)
                .matcher(screen)
                .find();
    }

    private String tmux(String... words) throws Exception {
        terminal.launcher = Stream.concat(tmux.stream(), Stream.of(words)).toList();
        return terminal.run("").clean();
    }
}
