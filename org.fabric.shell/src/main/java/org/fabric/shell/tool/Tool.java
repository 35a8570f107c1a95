package org.fabric.shell.tool;

import java.io.PrintStream;
import java.util.List;
import org.apache.felix.service.command.CommandSession;
import org.apache.felix.service.command.Process;
import org.fabric.api.FabricException;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/**
 * One run of a command, whose options are its annotated fields. Values are kept as text and converted in {@link #run},
 * so that a bad value (status 22) is told apart from a command line of the wrong shape (status 1).
 */
@Command(sortOptions = false, abbreviateSynopsis = true, usageHelpWidth = 100, optionListHeading = "%n")
public abstract class Tool {
    /** The session variable that holds the exit status of the latest tool. */
    public static final String STATUS = "status";

    /** The status of a failure that has no error number, or one that would pass for a shell's or a signal's. */
    public static final int FAILURE = 1;

    private static final int FIRST_RESERVED_STATUS = 126;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            order = 99,
            description = "Print this help.")
    boolean help;

    /** Does the work and returns the exit status. A {@link FabricException} becomes a message and a status. */
    protected abstract int run(PrintStream out, PrintStream err) throws InterruptedException;

    /** Runs in Gogo. The status is not returned, because Gogo would print it among the results. */
    public final void execute(CommandSession session, String[] arguments) {
        int status = execute(List.of(arguments), System.out, System.err);
        session.put(STATUS, status);
        Process process = Process.Utils.current();
        if (process != null) {
            process.error(status); // What && and || look at.
        }
    }

    /** Parses the arguments, runs, and returns the exit status. */
    public final int execute(List<String> arguments, PrintStream out, PrintStream err) {
        CommandLine parser = new CommandLine(this)
                .setExpandAtFiles(false)
                .setAbbreviatedOptionsAllowed(true)
                .setOverwrittenOptionsAllowed(true);
        String name = parser.getCommandName();
        try {
            parser.parseArgs(arguments.toArray(String[]::new));
            if (help) {
                parser.setSeparator(" ").usage(out, Ansi.OFF);
                return 0;
            }
            return run(out, err);
        } catch (ParameterException e) {
            err.println(name + ": " + e.getMessage() + "; see " + name + " --help");
            return FAILURE;
        } catch (InterruptedException e) {
            // The shell has said so and shown its prompt again. Karaf's terminal would be closed by a write now.
            Thread.currentThread().interrupt();
            return FAILURE;
        } catch (RuntimeException | LinkageError e) {
            return Thread.currentThread().isInterrupted() ? FAILURE : report(name, e, err);
        } finally {
            out.flush();
        }
    }

    /** Prints a failure without its stack trace, which goes to the debug log, and returns its exit status. */
    public static int report(String name, Throwable failure, PrintStream err) {
        LoggerFactory.getLogger(Tool.class).debug("{} failed", name, failure);
        if (failure instanceof FabricException known) {
            err.println(name + ": " + known.getMessage());
            return known.code().code() < FIRST_RESERVED_STATUS ? known.code().code() : FAILURE;
        }
        err.println(name + ": " + failure);
        return FAILURE;
    }
}
