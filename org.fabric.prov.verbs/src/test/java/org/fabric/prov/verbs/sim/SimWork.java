package org.fabric.prov.verbs.sim;

import java.util.function.BooleanSupplier;
import org.fabric.prov.verbs.device.WorkCompletion;
import org.fabric.util.verbs.WorkStatus;

/** A work request on a simulated queue pair, and then its completion. It has one range, which is all that rxm uses. */
final class SimWork implements WorkCompletion {
    Opcode opcode;
    int id;
    long address;
    int length;
    int localKey;
    boolean fenced;
    long remoteAddress;
    int remoteKey;
    Integer immediate;
    /** What a request that stays on its own device does there. It returns whether it has succeeded. */
    BooleanSupplier localAction;
    /** The bytes that it carries to the peer or, for a read, back. */
    byte[] bytes;

    WorkStatus status = WorkStatus.SUCCESS;
    /** When it first went unanswered, or null. */
    Long unansweredSince;

    enum Opcode {
        SEND,
        WRITE,
        READ,
        LOCAL,
        RECEIVE
    }

    @Override
    public long length() {
        return bytes.length;
    }

    @Override
    public boolean isWrite() {
        return opcode == Opcode.WRITE;
    }

    @Override
    public boolean hasImmediate() {
        return immediate != null;
    }

    @Override
    public int immediate() {
        return hasImmediate() ? immediate : 0;
    }
}
