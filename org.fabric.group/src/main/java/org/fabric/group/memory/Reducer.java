package org.fabric.group.memory;

import java.util.EnumMap;
import java.util.Map;
import org.fabric.api.AtomicOp;
import org.fabric.api.Datatype;
import org.jspecify.annotations.Nullable;

/** Combines ranges element by element. It keeps working arrays, so it serves one thread at a time. */
public final class Reducer {
    /** Two blocks stay in the first-level cache, beside the data that streams through it. */
    private static final int BLOCK_BYTES = 4096;

    private final Map<Datatype, Object[]> blocks = new EnumMap<>(Datatype.class);
    private final DeviceReducer devices = new DeviceReducer(this::combine);

    /** Sets the result to {@code left op right}. It may be either of the two, but must not overlap them otherwise. */
    public void combine(AtomicOp op, Elements left, Elements right, Elements result, int count) {
        if (left.isOnDevice() || right.isOnDevice() || result.isOnDevice()) {
            devices.combine(op, left, right, result, count);
            return;
        }
        Datatype type = result.type();
        if (count > Elements.FEW && VectorLoops.covers(op, type)) {
            combineBlocks(op, left, right, result, null, count);
            return;
        }
        for (long i = 0; i < count; i++) {
            result.setBits(i, apply(op, type, left.bits(i), right.bits(i)));
        }
    }

    /** Combines an operand into a partial result, and copies the outcome in the same pass. The copy may be the operand. */
    public void combineAndCopy(AtomicOp op, Elements operand, Elements partial, Elements copy, int count) {
        if (count > Elements.FEW
                && VectorLoops.covers(op, partial.type())
                && !operand.isOnDevice()
                && !copy.isOnDevice()) {
            combineBlocks(op, operand, partial, partial, copy, count);
        } else {
            combine(op, operand, partial, partial, count);
            Elements.copy(partial, 0, copy, 0, count);
        }
    }

    /** The JIT compiler vectorizes a loop only over arrays at one index, so the elements pass through two small ones. */
    private void combineBlocks(
            AtomicOp op, Elements left, Elements right, Elements result, @Nullable Elements copy, int count) {
        int most = BLOCK_BYTES / result.type().size();
        Object[] pair = blocks.computeIfAbsent(result.type(), type ->
                new Object[] {PrimitiveArrays.create(type, most), PrimitiveArrays.create(type, most)});
        Object lefts = left.piece(0, count);
        Object rights = right.piece(0, count);
        Object results = result.piece(0, count);
        Object copies = copy == null ? results : copy.piece(0, count);
        for (int done = 0; done < count; done += most) {
            int length = Math.min(most, count - done);
            PrimitiveArrays.read(lefts, left.pieceStart(0) + done, pair[0], 0, length);
            PrimitiveArrays.read(rights, right.pieceStart(0) + done, pair[1], 0, length);
            VectorLoops.apply(op, pair[0], pair[1], length);
            PrimitiveArrays.write(pair[0], 0, results, result.pieceStart(0) + done, length);
            if (copy != null) {
                PrimitiveArrays.write(pair[0], 0, copies, copy.pieceStart(0) + done, length);
            }
        }
    }

    /** Gives every NaN the same bits. Otherwise they would depend on the order in which a compiler took the operands. */
    public static void normalizeNaNs(Elements elements, long count) {
        Datatype type = elements.type();
        if (type != Datatype.DOUBLE && type != Datatype.FLOAT) {
            return;
        }
        for (long i = 0; i < count; i++) {
            if (Double.isNaN(toDouble(type, elements.bits(i)))) {
                elements.setBits(i, toBits(type, Double.NaN));
            }
        }
    }

    private static long apply(AtomicOp op, Datatype type, long left, long right) {
        return switch (type) {
            // A double has more than twice a float's digits, so rounding twice gives what rounding once would.
            case FLOAT, DOUBLE -> toBits(type, apply(op, toDouble(type, left), toDouble(type, right)));
            // Extending the highest bit keeps the unsigned order, and flipping it then makes that the signed one.
            case UINT8, UINT16, UINT32, UINT64 -> apply(op, left, right, Long.MIN_VALUE);
            case INT8, INT16, INT32, INT64 -> apply(op, left, right, 0);
        };
    }

    private static double apply(AtomicOp op, double left, double right) {
        return switch (op) {
            case SUM -> left + right;
            case PRODUCT -> left * right;
            case MIN -> Math.min(left, right);
            case MAX -> Math.max(left, right);
            default -> throw new IllegalArgumentException(op.symbol());
        };
    }

    private static long apply(AtomicOp op, long left, long right, long flip) {
        return switch (op) {
            case SUM -> left + right;
            case PRODUCT -> left * right;
            case MIN -> Math.min(left ^ flip, right ^ flip) ^ flip;
            case MAX -> Math.max(left ^ flip, right ^ flip) ^ flip;
            case BITWISE_AND -> left & right;
            case BITWISE_OR -> left | right;
            case BITWISE_XOR -> left ^ right;
            default -> throw new IllegalArgumentException(op.symbol());
        };
    }

    private static double toDouble(Datatype type, long bits) {
        return type == Datatype.DOUBLE ? Double.longBitsToDouble(bits) : Float.intBitsToFloat((int) bits);
    }

    private static long toBits(Datatype type, double value) {
        return type == Datatype.DOUBLE ? Double.doubleToRawLongBits(value) : Float.floatToRawIntBits((float) value);
    }
}
