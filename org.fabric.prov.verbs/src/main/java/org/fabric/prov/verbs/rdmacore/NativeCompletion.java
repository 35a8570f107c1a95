package org.fabric.prov.verbs.rdmacore;

import java.nio.ByteBuffer;
import org.fabric.prov.verbs.device.WorkCompletion;
import org.fabric.util.verbs.Abi;
import org.fabric.util.verbs.Abi.IbvWc;

/** A view of one {@code ibv_wc} in a batch that has been polled. */
final class NativeCompletion implements WorkCompletion {
    private final ByteBuffer entries;
    private int at;

    NativeCompletion(ByteBuffer entries) {
        this.entries = entries;
    }

    @Override
    public long length() {
        return Integer.toUnsignedLong(entries.getInt(at + IbvWc.BYTE_LEN));
    }

    @Override
    public boolean isWrite() {
        return entries.getInt(at + IbvWc.OPCODE) == Abi.IBV_WC_RECV_RDMA_WITH_IMM;
    }

    @Override
    public boolean hasImmediate() {
        return (entries.getInt(at + IbvWc.WC_FLAGS) & Abi.IBV_WC_WITH_IMM) != 0;
    }

    @Override
    public int immediate() {
        return Integer.reverseBytes(entries.getInt(at + IbvWc.IMM_DATA));
    }

    NativeCompletion at(int index) {
        at = index;
        return this;
    }
}
