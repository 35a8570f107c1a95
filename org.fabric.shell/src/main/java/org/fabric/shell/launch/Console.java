package org.fabric.shell.launch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.felix.service.command.CommandSessionListener;
import org.fabric.shell.libc.Libc;
import org.fabric.shell.tool.Tool;
import org.fabric.shell.tool.Toolbox;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleException;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/**
 * Gogo's JLine shell: history, line editing, completion, and a Ctrl-C that stops only the command. Its bundles are
 * installed when a person needs them, so that a single command does not pay for them.
 */
final class Console {
    /** Both of Gogo's shells read this as they start, and open a session of their own unless it says not to. */
    static final String GOSH_ARGUMENTS = "gosh.args";

    /** Gogo's own exit insists on a status. */
    static final String EXIT = "exit = { system:exit ${1:-0} }";

    private static final String PLAIN_SHELL = "org.apache.felix.gogo.shell";
    private static final String SESSION_THREAD = "Gogo shell";
    private static final String WELCOME = "Try fi_info; Tab completes, help lists the commands, and Ctrl-D leaves";

    private final BundleContext context;

    Console(BundleContext context) {
        this.context = context;
    }

    static boolean hasTerminal() {
        return Libc.INSTANCE.isatty(0) == 1 && Libc.INSTANCE.isatty(1) == 1;
    }

    /** Takes the place of Gogo's plain shell, and returns when the session has ended. */
    void run() throws BundleException, IOException, InterruptedException {
        for (Bundle bundle : context.getBundles()) {
            if (PLAIN_SHELL.equals(bundle.getSymbolicName())) {
                bundle.uninstall();
            }
        }
        install("console/jline.jar").start();
        Bundle shell = install("console/gogo.jline.jar");
        Path home = context.getDataFile("console").toPath();
        Files.writeString(Files.createDirectories(home.resolve("etc")).resolve("gosh_profile"), profile(shell));
        System.setProperty("gosh.home", home.toString());
        System.setProperty(GOSH_ARGUMENTS, "--noshutdown");
        context.registerService(CommandSessionListener.class, new TerminalGuard(), null);
        // Without a context class loader, JLine looks for its terminal in its own bundle.
        Thread.currentThread().setContextClassLoader(null);
        shell.start();
        // The bundle has no other way to tell of the session's end.
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (thread.getName().equals(SESSION_THREAD)) {
                thread.join();
            }
        }
    }

    private Bundle install(String resource) throws BundleException, IOException {
        try (InputStream jar = requireNonNull(ClassLoader.getSystemResourceAsStream(resource), resource)) {
            return context.installBundle(resource, jar);
        }
    }

    /** Returns the shell's own profile, with our greeting and the options of our commands. */
    private String profile(Bundle shell) throws IOException {
        StringBuilder script = new StringBuilder(".gosh_quiet = true\n");
        try (InputStream stock = shell.getEntry("gosh_profile").openStream()) {
            // The clock in the prompt is a job, and Gogo waits for ever for a job that Ctrl-C cancels before it begins.
            script.append(new String(stock.readAllBytes(), UTF_8).replaceAll(".*#rprompt =.*", ""));
        }
        for (Tool tool :
                context.getService(context.getServiceReference(Toolbox.class)).tools()) {
            addCompletions(script, CommandSpec.forAnnotatedObject(tool));
        }
        return script + EXIT + "\necho " + quote(WELCOME) + "\n";
    }

    private static void addCompletions(StringBuilder script, CommandSpec command) {
        String start = "complete -c fabric:" + command.name();
        script.append(start + " -d " + quote(command.usageMessage().description()) + "\n");
        for (OptionSpec option : command.options()) {
            if (!option.hidden()) {
                script.append(start);
                for (String name : option.names()) {
                    script.append(name.startsWith("--") ? " -l " + name.substring(2) : " -s " + name.substring(1));
                }
                script.append(" -d " + quote(option.description()) + "\n");
            }
        }
    }

    /** Returns the first sentence as a Gogo string, which has no escape for its quotation mark. */
    private static String quote(String... lines) {
        return "'" + String.join(" ", lines).replaceFirst("\\. .*|\\.$", "").replace('\'', '`') + "'";
    }
}
