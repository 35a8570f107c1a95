package org.fabric.prov.verbs.rxm;

import java.util.List;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.prov.verbs.rxm.message.ReassemblyBuffers;
import org.fabric.prov.verbs.rxm.wire.Handshake;
import org.fabric.prov.verbs.rxm.wire.Packet;

/**
 * The settings of reliable unconnected endpoints, as they stood when a fabric was opened.
 *
 * @param sendDepth how many requests the device may have on one connection
 * @param receiveDepth how many packets of one peer may arrive between two polls
 * @param segmentedBytes the longest message that is sent ahead of its receive
 */
public record RxmSettings(int sendDepth, int receiveDepth, long segmentedBytes) {
    private static final Setting<Integer> SEND_DEPTH = Setting.integer(
                    "FI_OFI_RXM_MSG_TX_SIZE", 64, 2, 4096, "Requests that may be on their way on one connection.")
            .lenient();
    private static final Setting<Integer> RECEIVE_DEPTH = Setting.integer(
                    "FI_OFI_RXM_MSG_RX_SIZE",
                    32,
                    Handshake.MIN_RECEIVES,
                    4096,
                    "Receives of 16 KiB that are kept posted for each peer.")
            .lenient();
    private static final Setting<Long> SEGMENTED = Setting.size(
                    "FI_OFI_RXM_SAR_LIMIT",
                    ReassemblyBuffers.USUAL_BYTES,
                    Packet.MAX_BODY,
                    ReassemblyBuffers.MAX_BYTES,
                    "Bytes up to which a message is sent in segments. A longer one is read by its receiver.")
            .lenient();

    public static final List<Setting<?>> DECLARED = List.of(SEND_DEPTH, RECEIVE_DEPTH, SEGMENTED);

    /** Reads the values that apply now. */
    public static RxmSettings from(Settings settings) {
        return new RxmSettings(settings.get(SEND_DEPTH), settings.get(RECEIVE_DEPTH), settings.get(SEGMENTED));
    }
}
