package org.fabric.itest.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * The test, as a {@link ChildJvm} sees it. The standard streams carry the lines between the two, so in a child
 * {@code System.out} goes to standard error.
 */
public final class Parent {
    static final String STARTED = "started";

    private static final int ORPHANED = 70;
    private static final PrintStream OUT = new PrintStream(new FileOutputStream(FileDescriptor.out), true, UTF_8);
    private static final BlockingQueue<String> LINES = new LinkedBlockingQueue<>();

    private Parent() {}

    /** Sends a line to {@link ChildJvm#receive()}. */
    public static void send(String line) {
        OUT.println(line);
    }

    /** Waits for a line from {@link ChildJvm#send}. */
    public static String receive() throws InterruptedException {
        return LINES.take();
    }

    /** Returns a line if one has come, for a child that must keep polling a queue. */
    public static Optional<String> poll() {
        return Optional.ofNullable(LINES.poll());
    }

    /** Returns a line if one comes in time. */
    public static Optional<String> poll(Duration timeout) throws InterruptedException {
        return Optional.ofNullable(LINES.poll(timeout.toNanos(), TimeUnit.NANOSECONDS));
    }

    /** Runs the class named first, and exits with 0 when its {@code main} returns or with 1 when it throws. */
    public static void main(String[] arguments) throws ReflectiveOperationException, InterruptedException {
        System.setOut(System.err);
        Thread listener = new Thread(Parent::listen, "parent");
        listener.setDaemon(true);
        listener.start();
        Method main = Class.forName(arguments[0]).getDeclaredMethod("main", String[].class);
        main.setAccessible(true);
        send(STARTED);
        receive();
        try {
            main.invoke(null, (Object) Arrays.copyOfRange(arguments, 1, arguments.length));
        } catch (InvocationTargetException e) {
            e.getCause().printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    /** Standard input ends when the test's JVM does, however that happens. */
    private static void listen() {
        try (BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                LINES.add(line);
            }
        } catch (IOException e) {
            e.printStackTrace();
        }
        Runtime.getRuntime().halt(ORPHANED);
    }
}
