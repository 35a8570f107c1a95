package org.fabric.itest.conformance;

import static org.fabric.api.Capability.READ;
import static org.fabric.api.Capability.WRITE;
import static org.fabric.itest.conformance.Payloads.prefix;

import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.fabric.api.AtomicOp;
import org.fabric.api.CompareOp;
import org.fabric.api.Datatype;

/**
 * The arithmetic of atomics, on numbers that are wider than any element, so that it shares nothing with a provider's.
 */
record AtomicModel(Datatype type) {
    boolean isFloating() {
        return type == Datatype.FLOAT || type == Datatype.DOUBLE;
    }

    /** Returns the bits of the values where arithmetic goes wrong, and of two ordinary ones. */
    List<Long> edges() {
        if (isFloating()) {
            double most = type == Datatype.FLOAT ? Float.MAX_VALUE : Double.MAX_VALUE;
            return Stream.of(0.0, -0.0, 1.0, -2.5, 0.1, most, Double.NEGATIVE_INFINITY, Double.NaN)
                    .map(this::bits)
                    .toList();
        }
        long top = 1L << (width() - 1);
        return Stream.of(0L, 1L, -1L, top, top - 1, top >>> 1, 0x1234_5678_9ABC_DEF6L, 0xC3A5_C85C_97CB_3127L)
                .map(value -> bits(BigInteger.valueOf(value)))
                .toList();
    }

    long apply(AtomicOp op, long target, long operand) {
        return switch (op) {
            case MIN -> isLess(operand, target) ? operand : target;
            case MAX -> isLess(target, operand) ? operand : target;
            case SUM ->
                isFloating()
                        ? bits(real(target) + real(operand))
                        : bits(whole(target).add(whole(operand)));
            case PRODUCT ->
                isFloating()
                        ? bits(real(target) * real(operand))
                        : bits(whole(target).multiply(whole(operand)));
            case LOGICAL_OR -> bits(isTrue(target) || isTrue(operand));
            case LOGICAL_AND -> bits(isTrue(target) && isTrue(operand));
            case LOGICAL_XOR -> bits(isTrue(target) != isTrue(operand));
            case BITWISE_OR -> target | operand;
            case BITWISE_AND -> target & operand;
            case BITWISE_XOR -> target ^ operand;
            case READ -> target;
            case WRITE -> operand;
        };
    }

    long apply(CompareOp op, long target, long operand, long compare) {
        return switch (op) {
            case SWAP_IF_EQUAL -> isEqual(compare, target) ? operand : target;
            case SWAP_IF_NOT_EQUAL -> isEqual(compare, target) ? target : operand;
            case SWAP_IF_LESS_OR_EQUAL -> isLess(compare, target) || isEqual(compare, target) ? operand : target;
            case SWAP_IF_LESS -> isLess(compare, target) ? operand : target;
            case SWAP_IF_GREATER_OR_EQUAL -> isLess(target, compare) || isEqual(compare, target) ? operand : target;
            case SWAP_IF_GREATER -> isLess(target, compare) ? operand : target;
            case MASKED_SWAP -> operand & compare | target & ~compare;
        };
    }

    byte[] encode(long element) {
        return prefix(
                ByteBuffer.allocate(Long.BYTES)
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .putLong(element)
                        .array(),
                type.size());
    }

    long decode(byte[] elements, int index) {
        byte[] element = Arrays.copyOfRange(elements, index * type.size(), (index + 1) * type.size());
        return ByteBuffer.wrap(Arrays.copyOf(element, Long.BYTES))
                .order(ByteOrder.LITTLE_ENDIAN)
                .getLong();
    }

    /** Returns the value as text. Processors differ in the bits of a NaN, so values are compared in this form. */
    String show(long element) {
        return isFloating() ? Double.toString(real(element)) : whole(element).toString();
    }

    private boolean isLess(long left, long right) {
        return isFloating() ? real(left) < real(right) : whole(left).compareTo(whole(right)) < 0;
    }

    private boolean isEqual(long left, long right) {
        return isFloating() ? real(left) == real(right) : left == right;
    }

    private boolean isTrue(long element) {
        return !isEqual(element, 0);
    }

    private BigInteger whole(long element) {
        BigInteger unsigned = new BigInteger(Long.toUnsignedString(element));
        boolean negative = type.name().startsWith("INT") && unsigned.testBit(width() - 1);
        return negative ? unsigned.subtract(BigInteger.TWO.pow(width())) : unsigned;
    }

    private double real(long element) {
        return type == Datatype.FLOAT ? Float.intBitsToFloat((int) element) : Double.longBitsToDouble(element);
    }

    private long bits(BigInteger value) {
        return value.mod(BigInteger.TWO.pow(width())).longValue();
    }

    private long bits(double value) {
        return type == Datatype.FLOAT
                ? Integer.toUnsignedLong(Float.floatToIntBits((float) value))
                : Double.doubleToLongBits(value);
    }

    private long bits(boolean truth) {
        int value = truth ? 1 : 0;
        return isFloating() ? bits((double) value) : value;
    }

    private int width() {
        return type.size() * Byte.SIZE;
    }
}
