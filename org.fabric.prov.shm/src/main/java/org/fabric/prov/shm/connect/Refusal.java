package org.fabric.prov.shm.connect;

import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Source;
import org.fabric.util.libc.UnixSockets;
import org.jspecify.annotations.Nullable;

/** The packet that turns a hello down: {@code "no CODE REASON"} in ASCII, so that every version can read it. */
public final class Refusal {
    private static final Pattern FORM = Pattern.compile("no (\\d{1,3}) (\\p{Print}*)");

    private Refusal() {}

    public static byte[] toBytes(FabricException reason) {
        String text = "no " + reason.code().code() + " " + reason.getMessage().replaceAll("\\P{Print}", "?");
        return text.substring(0, Math.min(text.length(), UnixSockets.MAX_PACKET))
                .getBytes(StandardCharsets.US_ASCII);
    }

    /** Returns the failure that a packet stands for, or null if it is not a refusal. */
    public static @Nullable Failure parse(byte[] packet, Source from) {
        var parts = FORM.matcher(new String(packet, StandardCharsets.US_ASCII));
        return parts.matches()
                ? new Failure(
                        ErrorCode.of(Integer.parseInt(parts.group(1))),
                        from + " refused the connection: " + parts.group(2))
                : null;
    }
}
