package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvWc;

/** What the device says of a receive that succeeded. It is valid only during the call that passes it. */
public final class Arrival {
    private final ByteBuffer entries;
    private int at;

    Arrival(ByteBuffer entries) {
        this.entries = entries;
    }

    /** Returns the bytes that were received or written. Those of a datagram include its 40-byte prefix. */
    public long length() {
        return Integer.toUnsignedLong(entries.getInt(at + IbvWc.BYTE_LEN));
    }

    /** Returns whether a peer's write with immediate data has used the receive up, and left its memory untouched. */
    public boolean isWrite() {
        return entries.getInt(at + IbvWc.OPCODE) == Abi.IBV_WC_RECV_RDMA_WITH_IMM;
    }

    public boolean hasImmediate() {
        return (entries.getInt(at + IbvWc.WC_FLAGS) & Abi.IBV_WC_WITH_IMM) != 0;
    }

    /** Returns the immediate data in the host's order. */
    public int immediate() {
        return Integer.reverseBytes(entries.getInt(at + IbvWc.IMM_DATA));
    }

    Arrival at(int index) {
        at = index;
        return this;
    }
}
