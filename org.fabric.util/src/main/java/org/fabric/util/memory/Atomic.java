package org.fabric.util.memory;

import java.nio.ByteBuffer;
import java.util.Set;
import org.fabric.api.AtomicOp;
import org.fabric.api.CompareOp;
import org.fabric.api.Datatype;
import org.fabric.api.Symbolic;
import org.fabric.util.hmem.DeviceRange;
import org.jspecify.annotations.Nullable;

/** One kind of atomic operation on one type, and its arithmetic. There is one instance of each valid combination. */
public final class Atomic {
    private static final int TYPES = Datatype.values().length;
    private static final int OPERATIONS = AtomicOp.values().length + CompareOp.values().length;
    private static final @Nullable Atomic[] BY_CODE = new Atomic[OPERATIONS * TYPES];

    static {
        Set<Symbolic> integersOnly =
                Set.of(AtomicOp.BITWISE_OR, AtomicOp.BITWISE_AND, AtomicOp.BITWISE_XOR, CompareOp.MASKED_SWAP);
        for (Datatype type : Datatype.values()) {
            for (AtomicOp op : AtomicOp.values()) {
                define(new Atomic(op.code(), op, null, type), integersOnly.contains(op));
            }
            for (CompareOp op : CompareOp.values()) {
                define(new Atomic(op.code(), AtomicOp.WRITE, op, type), integersOnly.contains(op));
            }
        }
    }

    private final int operationCode;
    private final AtomicOp op;
    private final @Nullable CompareOp condition;
    private final Datatype type;
    private final boolean floating;
    private final boolean signed;

    private Atomic(int operationCode, AtomicOp op, @Nullable CompareOp condition, Datatype type) {
        this.operationCode = operationCode;
        this.op = op;
        this.condition = condition;
        this.type = type;
        floating = type == Datatype.FLOAT || type == Datatype.DOUBLE;
        signed = type == Datatype.INT8 || type == Datatype.INT16 || type == Datatype.INT32 || type == Datatype.INT64;
    }

    private static void define(Atomic atomic, boolean integersOnly) {
        if (!(integersOnly && atomic.floating)) {
            BY_CODE[atomic.operationCode * TYPES + atomic.type.code()] = atomic;
        }
    }

    /** Returns the combination with libfabric's numbers for an operation and a type, or null if there is none. */
    public static @Nullable Atomic of(int operationCode, int typeCode) {
        boolean known = operationCode >= 0 && operationCode < OPERATIONS && typeCode >= 0 && typeCode < TYPES;
        return known ? BY_CODE[operationCode * TYPES + typeCode] : null;
    }

    public int operationCode() {
        return operationCode;
    }

    public Datatype type() {
        return type;
    }

    /** Returns whether it takes values to compare with. */
    public boolean compares() {
        return condition != null;
    }

    /** Returns whether it can change the target. */
    public boolean writes() {
        return op != AtomicOp.READ;
    }

    /**
     * Applies the operation to each element of an aligned target. If that then {@link Payload#hasFailed()}, as device
     * memory can, the initiator must be refused.
     *
     * @param in holds the operands at {@code inIndex} and, if it {@link #compares()}, as many compare values after them
     * @param out takes the earlier values at {@code outIndex}, unless it is null
     */
    public void apply(Payload target, ByteBuffer in, int inIndex, @Nullable ByteBuffer out, int outIndex) {
        DeviceRange device = target.buffer(0).onDevice();
        if (device != null) {
            synchronized (device.atomicsLock()) {
                applyToCopy(target, in, inIndex, out, outIndex);
            }
            return;
        }
        int length = (int) target.length();
        for (int at = 0; at < length; at += type.size()) {
            long operand = load(in, inIndex + at);
            long compare = compares() ? load(in, inIndex + length + at) : 0;
            long offset = target.offset() + at;
            long before = update(target.buffer(0).window(offset), HostBuffer.index(offset), operand, compare);
            if (out != null) {
                store(out, outIndex + at, before);
            }
        }
    }

    /** Device memory is fetched, changed and written back. That is atomic among this process's domains, but not for kernels. */
    private void applyToCopy(Payload target, ByteBuffer in, int inIndex, @Nullable ByteBuffer out, int outIndex) {
        int length = (int) target.length();
        ByteBuffer copy = target.scratch(length);
        target.copyTo(0, copy, 0, length);
        if (target.hasFailed()) {
            return;
        }
        if (out != null) {
            Bytes.copy(copy, 0, out, outIndex, length);
        }
        boolean changed = false;
        for (int at = 0; at < length; at += type.size()) {
            long before = load(copy, at);
            long after = result(before, load(in, inIndex + at), compares() ? load(in, inIndex + length + at) : 0);
            store(copy, at, after);
            changed |= after != before;
        }
        if (changed) {
            target.copyFrom(0, copy, 0, length);
        }
    }

    private long result(long before, long operand, long compare) {
        return condition == null ? combine(before, operand) : swap(condition, before, operand, compare);
    }

    private long update(ByteBuffer memory, int index, long operand, long compare) {
        while (true) {
            long before = load(memory, index);
            long after = result(before, operand, compare);
            if (after == before || replace(memory, index, before, after)) {
                return before;
            }
        }
    }

    /** Java has no narrow compare-and-set; there the domain's lock gives the atomicity that the API promises. */
    private boolean replace(ByteBuffer memory, int index, long before, long after) {
        if (type.size() == Long.BYTES) {
            return Bytes.LONG.compareAndSet(memory, index, before, after);
        }
        if (type.size() == Integer.BYTES) {
            return Bytes.INT.compareAndSet(memory, index, (int) before, (int) after);
        }
        store(memory, index, after);
        return true;
    }

    private long combine(long target, long operand) {
        return switch (op) {
            case MIN -> less(operand, target) ? operand : target;
            case MAX -> less(target, operand) ? operand : target;
            case SUM -> floating ? bits(real(target) + real(operand)) : target + operand;
            case PRODUCT -> floating ? bits(real(target) * real(operand)) : target * operand;
            case LOGICAL_OR -> truth(isTrue(target) || isTrue(operand));
            case LOGICAL_AND -> truth(isTrue(target) && isTrue(operand));
            case LOGICAL_XOR -> truth(isTrue(target) != isTrue(operand));
            case BITWISE_OR -> target | operand;
            case BITWISE_AND -> target & operand;
            case BITWISE_XOR -> target ^ operand;
            case READ -> target;
            case WRITE -> operand;
        };
    }

    private long swap(CompareOp when, long target, long operand, long compare) {
        return switch (when) {
            case SWAP_IF_EQUAL -> equal(compare, target) ? operand : target;
            case SWAP_IF_NOT_EQUAL -> equal(compare, target) ? target : operand;
            case SWAP_IF_LESS_OR_EQUAL -> less(compare, target) || equal(compare, target) ? operand : target;
            case SWAP_IF_LESS -> less(compare, target) ? operand : target;
            case SWAP_IF_GREATER_OR_EQUAL -> less(target, compare) || equal(compare, target) ? operand : target;
            case SWAP_IF_GREATER -> less(target, compare) ? operand : target;
            case MASKED_SWAP -> (operand & compare) | (target & ~compare);
        };
    }

    // Elements are held sign-extended, which keeps the order of unsigned ones under an unsigned comparison too.
    private boolean less(long a, long b) {
        if (floating) {
            return real(a) < real(b);
        }
        return signed ? a < b : Long.compareUnsigned(a, b) < 0;
    }

    private boolean equal(long a, long b) {
        return floating ? real(a) == real(b) : a == b;
    }

    private boolean isTrue(long value) {
        return !equal(value, 0);
    }

    private long truth(boolean value) {
        int number = value ? 1 : 0;
        return floating ? bits(number) : number;
    }

    // A double is wide enough that rounding the sum or product of two floats twice gives the float result.
    private double real(long bits) {
        return type == Datatype.FLOAT ? Float.intBitsToFloat((int) bits) : Double.longBitsToDouble(bits);
    }

    private long bits(double value) {
        return type == Datatype.FLOAT ? Float.floatToRawIntBits((float) value) : Double.doubleToRawLongBits(value);
    }

    private long load(ByteBuffer memory, int index) {
        return switch (type.size()) {
            case 1 -> memory.get(index);
            case 2 -> memory.get(index + 1) << 8 | (memory.get(index) & 0xff);
            case 4 -> Bytes.getInt(memory, index);
            default -> Bytes.getLong(memory, index);
        };
    }

    private void store(ByteBuffer memory, int index, long value) {
        switch (type.size()) {
            case 1 -> memory.put(index, (byte) value);
            case 2 -> memory.put(index, (byte) value).put(index + 1, (byte) (value >> 8));
            case 4 -> Bytes.putInt(memory, index, (int) value);
            default -> Bytes.putLong(memory, index, value);
        }
    }
}
