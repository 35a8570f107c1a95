package org.fabric.util.settings;

import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.fabric.api.CommonSettings;
import org.fabric.api.FabricProvider;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.util.progress.Internal;

/**
 * The toolkit's settings, as they stood when a fabric was opened.
 *
 * @param unexpectedLimit the bytes that an endpoint may hold for messages that no receive has taken yet
 * @param lingerNanos how long a close waits for peers that take nothing
 * @param spinNanos how long a wait polls before it sleeps
 * @param connectNanos how long making a connection may take
 * @param bufferLimit the bytes that the process may have in allocated buffers, or 0 for the JVM's limit on direct memory
 * @param peerToPeer whether other processes and network devices may reach device memory directly
 */
public record ToolkitSettings(
        long unexpectedLimit,
        long lingerNanos,
        long spinNanos,
        long connectNanos,
        long bufferLimit,
        boolean peerToPeer) {
    private static final Setting<Long> UNEXPECTED_LIMIT = Setting.size(
            "FI_UNEXPECTED_LIMIT",
            Math.min(64 << 20, Runtime.getRuntime().maxMemory() / 8),
            0,
            Long.MAX_VALUE,
            "Bytes that an endpoint may hold for messages that have no receive yet. Beyond it, their senders are held back."
                    + " The default is 64m or an eighth of the heap, whichever is less.");
    private static final Setting<Long> BUFFER_LIMIT = Setting.size(
            "FI_BUFFER_LIMIT",
            0,
            0,
            Long.MAX_VALUE,
            "Bytes that the process may have in buffers from Buffers.allocate; 0 stands for the JVM's limit on direct memory.");
    private static final Setting<Integer> LINGER = Setting.integer(
            "FI_LINGER_MS",
            1000,
            0,
            Integer.MAX_VALUE,
            "Milliseconds that closing an endpoint waits for peers that take nothing of its accepted transmits.");
    private static final Setting<Integer> SPIN = CommonSettings.WAIT_SPIN_MICROS;

    private static final Setting<Integer> CONNECT = Setting.integer(
            "FI_CONNECT_TIMEOUT_MS", 30_000, 1, Integer.MAX_VALUE, "Milliseconds that making a connection may take.");

    private static final Setting<Boolean> DISABLE_P2P = Setting.bool(
                    "FI_HMEM_DISABLE_P2P",
                    false,
                    "Copy device memory through the host, and never let another process or a network device reach it.")
            .lenient();

    /** It grows with the settings, so use {@link #from}. */
    @Internal
    public ToolkitSettings {}

    /** Returns the toolkit's declarations followed by a provider's own, for {@link FabricProvider#settings()}. */
    public static List<Setting<?>> declaredWith(Setting<?>... own) {
        return Stream.concat(
                        Stream.of(UNEXPECTED_LIMIT, BUFFER_LIMIT, LINGER, SPIN, CONNECT, DISABLE_P2P), Stream.of(own))
                .toList();
    }

    /** Reads the values that apply now. */
    public static ToolkitSettings from(Settings settings) {
        return new ToolkitSettings(
                settings.get(UNEXPECTED_LIMIT),
                TimeUnit.MILLISECONDS.toNanos(settings.get(LINGER)),
                TimeUnit.MICROSECONDS.toNanos(settings.get(SPIN)),
                TimeUnit.MILLISECONDS.toNanos(settings.get(CONNECT)),
                settings.get(BUFFER_LIMIT),
                !settings.get(DISABLE_P2P));
    }
}
