package org.fabric.prov.efa.rdm;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.prov.efa.protocol.Thresholds;

/**
 * The settings of reliable endpoints, as they stood when a fabric was opened.
 *
 * @param sendPackets how many requests the device usually has at once
 * @param receivePackets how many packets may arrive between two polls
 * @param longReadBytes the length from which a receiver reads a message by RDMA
 * @param deadlineNanos how long the device of a needed peer may be silent
 */
public record RdmSettings(int sendPackets, int receivePackets, long longReadBytes, long deadlineNanos) {
    private static final Setting<Integer> SEND_PACKETS = Setting.integer(
            "FI_EFA_TX_PACKETS",
            256,
            32,
            1 << 15,
            "Packets of about 9 KB that a reliable endpoint has on their way, beside those for silent peers.");
    private static final Setting<Integer> RECEIVE_PACKETS = Setting.integer(
            "FI_EFA_RX_PACKETS",
            512,
            1,
            1 << 15,
            "Packets of about 9 KB that a reliable endpoint has room for between two polls. Beyond them, senders back off.");
    private static final Setting<Long> LONG_READ = Setting.size(
                    "FI_EFA_INTER_MIN_READ_MESSAGE_SIZE",
                    1 << 20,
                    Thresholds.MAX_MEDIUM_BYTES + 1,
                    Long.MAX_VALUE,
                    "Bytes from which the receiver of a message reads it by RDMA, where both devices can.")
            .lenient();
    private static final Setting<Integer> DEADLINE = Setting.integer(
            "FI_EFA_PEER_TIMEOUT_MS",
            30_000,
            500,
            Integer.MAX_VALUE,
            "Milliseconds after which a peer that is needed, and whose device does not answer, counts as dead.");

    public static final List<Setting<?>> DECLARED = List.of(SEND_PACKETS, RECEIVE_PACKETS, LONG_READ, DEADLINE);

    /** Reads the values that apply now. */
    public static RdmSettings from(Settings settings) {
        return new RdmSettings(
                settings.get(SEND_PACKETS),
                settings.get(RECEIVE_PACKETS),
                settings.get(LONG_READ),
                TimeUnit.MILLISECONDS.toNanos(settings.get(DEADLINE)));
    }
}
