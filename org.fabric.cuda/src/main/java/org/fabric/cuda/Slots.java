package org.fabric.cuda;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.fabric.api.ErrorCode;
import org.fabric.util.libc.Pages;

/**
 * Zeroed native memory for the values that a call takes or gives by pointer, in slots of eight bytes. It lives as long as
 * this object is reachable, so read from it after the call. Both of our architectures are little-endian, so an unsigned
 * value of any width reads correctly from a slot that was zero.
 */
final class Slots {
    private final ByteBuffer bytes;
    private final long address;

    Slots(int count) {
        try {
            bytes = ByteBuffer.allocateDirect(count * Long.BYTES).order(ByteOrder.nativeOrder());
        } catch (OutOfMemoryError e) {
            // This runs during progress too, where it must fail one operation and not the poll.
            throw Driver.failure(ErrorCode.NO_MEMORY, "a call needs direct memory: " + e.getMessage());
        }
        address = Pages.addressOf(bytes);
    }

    long address(int slot) {
        return address + (long) slot * Long.BYTES;
    }

    long getLong(int slot) {
        return bytes.getLong(slot * Long.BYTES);
    }

    int getInt(int slot) {
        return bytes.getInt(slot * Long.BYTES);
    }

    byte[] toBytes() {
        byte[] all = new byte[bytes.capacity()];
        bytes.get(0, all);
        return all;
    }

    void set(int slot, long value) {
        bytes.putLong(slot * Long.BYTES, value);
    }

    /** Sets an element of the {@code int} array that starts at the first slot. */
    void setElement(int index, int value) {
        bytes.putInt(index * Integer.BYTES, value);
    }
}
