package org.fabric.itest.nio;

import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.fabric.itest.support.Parent;

/** A program that knows only the JDK. It does what each line from its parent says, and answers with a line. */
final class Program {
    private final List<SocketChannel> channels = new ArrayList<>();
    private ServerSocketChannel listener;
    private SocketChannel channel;

    public static void main(String[] arguments) throws Exception {
        Program program = new Program();
        while (true) {
            Parent.send(String.valueOf(program.obey(Parent.receive().split(" "))));
        }
    }

    private Object obey(String[] words) throws Exception {
        return switch (words[0]) {
            case "listen" -> listen(words[1]);
            case "accept" -> open(Integer.parseInt(words[1]), listener::accept);
            case "connect" ->
                open(
                        Integer.parseInt(words[1]),
                        () -> SocketChannel.open(new InetSocketAddress(words[2], Integer.parseInt(words[3]))));
            case "await" -> awaitPath(words[1]);
            case "fill" -> fill();
            case "send" -> send(channel, Long.parseLong(words[1]));
            case "receive" -> receive(channel, words.length > 1 ? Long.parseLong(words[1]) : Long.MAX_VALUE);
            case "send-and-close" -> {
                try (SocketChannel closing = channel) {
                    yield send(closing, Long.parseLong(words[1]));
                }
            }
            case "send-and-exit" -> {
                send(channel, Long.parseLong(words[1]));
                System.exit(0);
                yield "";
            }
            case "half-close" -> channel.shutdownOutput().isOpen();
            case "burst" -> channel.write(ByteBuffer.wrap(bytes(Integer.parseInt(words[1]))));
            case "wait" -> awaitBriefly();
            case "touch" -> touch();
            case "cost" -> cost();
            case "virtual" -> exchangeOnVirtualThreads();
            case "http" -> http();
            case "sees" -> sees(words[1]);
            default -> throw new IllegalArgumentException(words[0]);
        };
    }

    private int listen(String host) throws IOException {
        listener = ServerSocketChannel.open().bind(new InetSocketAddress(host, 0), 4096);
        return listener.socket().getLocalPort();
    }

    private int open(int count, Callable<SocketChannel> opening) throws Exception {
        for (int i = 0; i < count; i++) {
            channel = opening.call();
            channels.add(channel);
        }
        return count;
    }

    private String awaitPath(String path) throws InterruptedException {
        for (SocketChannel each : channels) {
            while (!each.toString().endsWith(" over " + path)) {
                Thread.sleep(1);
            }
        }
        return path;
    }

    /** Writes on each connection until it takes no more, and returns how much that was. */
    private long fill() throws IOException {
        ByteBuffer plenty = ByteBuffer.allocate(8 << 20);
        long total = 0;
        for (SocketChannel each : channels) {
            each.configureBlocking(false);
            total += each.write(plenty.clear());
            each.configureBlocking(true);
        }
        return total;
    }

    private static byte at(long position) {
        return (byte) ((position * 0x9E3779B97F4A7C15L) >>> 56);
    }

    private static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) {
            bytes[i] = at(i);
        }
        return bytes;
    }

    private int awaitBriefly() throws IOException {
        try (Selector selector = Selector.open()) {
            channel.configureBlocking(false).register(selector, SelectionKey.OP_READ);
            return selector.select(10);
        } finally {
            channel.configureBlocking(true);
        }
    }

    static String send(SocketChannel channel, long length) {
        ByteBuffer buffer = ByteBuffer.allocate(50_000);
        try {
            for (long position = 0; position < length; channel.write(buffer.flip())) {
                for (buffer.clear(); buffer.hasRemaining() && position < length; ) {
                    buffer.put(at(position++));
                }
            }
            return "sent";
        } catch (IOException e) {
            return e.getMessage();
        }
    }

    /** Returns how many right bytes came, and what followed them. */
    static String receive(SocketChannel channel, long limit) {
        ByteBuffer buffer = ByteBuffer.allocate(70_000);
        long position = 0;
        try {
            while (position < limit && channel.read(buffer.clear()) >= 0) {
                for (buffer.flip(); buffer.hasRemaining(); position++) {
                    if (buffer.get() != at(position)) {
                        return position + " wrong";
                    }
                }
            }
            return position + (position < limit ? " end" : "");
        } catch (IOException e) {
            return position + " " + e.getMessage();
        }
    }

    /** Sends a byte on each connection and takes the peer's, and leaves them all to a thread that selects. */
    private String touch() throws IOException {
        Selector selector = Selector.open();
        for (SocketChannel each : channels) {
            send(each, 1);
            each.configureBlocking(false);
        }
        for (SocketChannel each : channels) {
            // A blocking read that had to sleep would keep a selector of its own.
            while (each.read(ByteBuffer.allocate(1)) == 0) {
                Thread.yield();
            }
            each.register(selector, SelectionKey.OP_READ);
        }
        new Thread(new FutureTask<>(selector::select)).start();
        return "touched";
    }

    /** Returns the descriptors, the KiB of shared memory, page tables and heap, and how often its threads were switched out. */
    private static String cost() throws IOException {
        System.gc();
        Runtime runtime = Runtime.getRuntime();
        long kibibytes =
                status(Path.of("/proc/self"), "RssShmem|VmPTE") + (runtime.totalMemory() - runtime.freeMemory()) / 1024;
        long switches = 0;
        for (File task : new File("/proc/self/task").listFiles()) {
            if (task.exists() && Files.readString(task.toPath().resolve("comm")).matches("(?s)(fabric|Thread-).*")) {
                switches += status(task.toPath(), "(non)?voluntary_ctxt_switches");
            }
        }
        return new File("/proc/self/fd").list().length + " " + kibibytes + " " + switches;
    }

    private static long status(Path process, String names) throws IOException {
        return Files.readAllLines(process.resolve("status")).stream()
                .filter(line -> line.matches("(" + names + "):.*"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    /** Has a virtual thread wait on each connection before any sends, which they then can only if the waiters free their carriers. */
    private long exchangeOnVirtualThreads() throws Exception {
        ExecutorService threads = (ExecutorService)
                Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        List<Future<String>> answers = new ArrayList<>();
        for (SocketChannel each : channels) {
            answers.add(threads.submit(() -> receive(each, 100_000)));
        }
        for (SocketChannel each : channels) {
            threads.submit(() -> send(each, 100_000));
        }
        long right = 0;
        for (Future<String> answer : answers) {
            right += answer.get().equals("100000") ? 1 : 0;
        }
        return right;
    }

    /** Fetches 8 MiB from the JDK's HTTP server with its HTTP client. */
    private static int http() throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", exchange -> {
            exchange.sendResponseHeaders(200, 0);
            try (OutputStream body = exchange.getResponseBody()) {
                body.write(new byte[1 << 20]);
            }
        });
        server.start();
        HttpClient client =
                HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
        URI page = URI.create("http://127.0.0.1:" + server.getAddress().getPort());
        int total = 0;
        for (int i = 0; i < 8; i++) {
            total += client.send(HttpRequest.newBuilder(page).build(), HttpResponse.BodyHandlers.ofByteArray())
                    .body()
                    .length;
        }
        return total;
    }

    private static boolean sees(String className) {
        try {
            Class<?> type = Class.forName(className);
            return type.getModule().isExported(type.getPackageName(), Program.class.getModule());
        } catch (ClassNotFoundException e) {
            return false;
        }
    }
}
