package org.fabric.shell.coll;

import org.fabric.api.Datatype;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.group.Group;
import org.fabric.shell.tool.DeviceOptions;
import org.jspecify.annotations.Nullable;

/** One rank's memory for a collective, newly allocated. */
final class Round implements AutoCloseable {
    private final Group group;
    private final Collective collective;

    /** The elements of one block. */
    private final long count;

    private final Operand send;
    private final Operand receive;

    private int number;

    /** Takes where to allocate buffers, or null for arrays. */
    Round(Group group, Collective collective, long bytes, @Nullable DeviceOptions memory) {
        this.group = group;
        this.collective = collective;
        Datatype type = collective.reduces ? Datatype.DOUBLE : Datatype.INT8;
        count = bytes / type.size();
        int self = group.rank();
        int sent = collective.sendsAt(self) ? collective.scatters ? group.size() : 1 : 0;
        send = new Operand(group.buffers(), type, sent * count, memory);
        receive = new Operand(group.buffers(), type, receivedBlocks() * count, memory);
    }

    /** Gives the data values that depend on a number, so that no earlier call's result can pass for the next one's. */
    void fill(int callNumber) {
        number = callNumber;
        for (long i = 0; i < send.data.count(); i++) {
            send.set(i, value(group.rank(), i));
        }
        send.upload();
    }

    void call(long times) {
        for (long i = 0; i < times; i++) {
            collective.call(group, send.data, receive.data);
        }
    }

    /** Throws unless every element of the result is right. */
    void check() {
        receive.download();
        long start = collective.scatters ? group.rank() * count : 0;
        for (int block = 0; block < receivedBlocks(); block++) {
            for (long i = 0; i < count; i++) {
                long expected = collective.reduces ? sum(start + i) : value(block, start + i);
                double actual = receive.get(block * count + i);
                if (Double.compare(actual, (double) expected) != 0) {
                    throw new FabricException(
                            ErrorCode.CHECKSUM,
                            "rank " + group.rank() + " has wrong data in call " + number + ": element " + i
                                    + " of block " + block + " is " + actual + ", not " + expected);
                }
            }
        }
    }

    @Override
    public void close() {
        send.close();
        receive.close();
    }

    private int receivedBlocks() {
        return collective.receivesAt(group.rank()) ? collective.gathers ? group.size() : 1 : 0;
    }

    private long sum(long index) {
        long sum = 0;
        for (int rank = 0; rank < group.size(); rank++) {
            sum += value(rank, index);
        }
        return sum;
    }

    /** Returns a byte, or for a reduction a number of 32 bits, whose sums are exact in any order. */
    private long value(int rank, long index) {
        long bits =
                (index + 1) * 0x9E37_79B9_7F4A_7C15L + ((long) number << Integer.SIZE | rank) * 0xD1B5_4A32_D192_ED03L;
        bits = (bits ^ bits >>> Integer.SIZE) * 0xBF58_476D_1CE4_E5B9L;
        return bits >> (collective.reduces ? Integer.SIZE : Long.SIZE - Byte.SIZE);
    }
}
