package org.fabric.api;

/** Checks of the numbers in the value types. */
final class Limits {
    private Limits() {}

    static int nonNegative(String field, int value) {
        return (int) nonNegative(field, (long) value);
    }

    static long nonNegative(String field, long value) {
        if (value < 0) {
            throw FabricException.invalid("%s cannot be negative, and is %d", field, value);
        }
        return value;
    }
}
