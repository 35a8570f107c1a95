package org.fabric.prov.verbs.rxm.wire;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Optional;

/** Why a caller of the wrong protocol is rejected. Its private data is libfabric's refusal, and then a name. */
public enum Refusal {
    UNCONNECTED("FI_EP_RDM", "is an unconnected endpoint (FI_EP_RDM), which takes only callers of verbs;ofi_rxm"),
    CONNECTED("FI_EP_MSG", "listens for connected endpoints (FI_EP_MSG), and not for those of verbs;ofi_rxm");

    private final String listener;
    private final String text;

    Refusal(String listener, String text) {
        this.listener = listener;
        this.text = text;
    }

    /** Returns the refusal that some private data is, if any. */
    public static Optional<Refusal> of(byte[] data) {
        return Arrays.stream(values())
                .filter(refusal -> Arrays.equals(refusal.toBytes(), data))
                .findFirst();
    }

    public byte[] toBytes() {
        return ByteBuffer.allocate(Handshake.REJECT_SIZE + listener.length())
                .put(Handshake.rejection(false))
                .put(listener.getBytes(StandardCharsets.US_ASCII))
                .array();
    }

    /** Returns the reason, to follow the name of the endpoint that was called. */
    public String text() {
        return text;
    }
}
