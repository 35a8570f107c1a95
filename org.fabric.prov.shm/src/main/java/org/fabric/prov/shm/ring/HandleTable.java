package org.fabric.prov.shm.ring;

import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import org.fabric.api.DeviceRuntime;
import org.fabric.util.memory.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * The IPC handles of device allocations that one end of a channel lends to the other. A frame quotes a loan's number,
 * which names its slot and differs from those of the slot's earlier loans.
 *
 * <pre>
 *  0  state (4)   number (4)      one word        8  length of the handle (4)      64  handle
 *
 *   FREE ──lender──▶ OFFERED ──borrower──▶ OPEN ──lender──▶ RECALLED ──borrower──▶ FREE
 *                       └──lender──▶ FREE    └──borrower, if its driver refuses──▶ REFUSED
 * </pre>
 *
 * So a handle is never opened after its recall, and the lender knows whether it has to wait before its memory is freed.
 */
public final class HandleTable {
    public static final int SLOTS = 256;

    /** The number of no loan. */
    public static final int NONE = 0;

    private static final int SLOT_SIZE = 128;
    static final int SIZE = SLOTS * SLOT_SIZE;

    private static final int HANDLE_LENGTH = 8;
    private static final int HANDLE = 64;

    private static final int FREE = 0;
    private static final int OFFERED = 1;
    private static final int OPEN = 2;
    private static final int RECALLED = 3;
    private static final int REFUSED = 4;

    private final ByteBuffer memory;
    private final int start;

    HandleTable(ByteBuffer memory, int start) {
        this.memory = memory;
        this.start = start;
    }

    /** Returns the number of a table's {@code count}th loan, which is never {@link #NONE}. */
    public static int number(int count, int slot) {
        return (count * SLOTS + slot) | Integer.MIN_VALUE;
    }

    public static int slotOf(int number) {
        return number & (SLOTS - 1);
    }

    // The lender's side.

    public void offer(int number, byte[] handle) {
        memory.putInt(at(number) + HANDLE_LENGTH, handle.length).put(at(number) + HANDLE, handle);
        Bytes.LONG.setVolatile(memory, at(number), word(number, OFFERED));
    }

    public boolean isRefused(int number) {
        return is(number, REFUSED);
    }

    /** Takes a loan back, and returns whether the borrower must first close its handle. */
    public boolean recall(int number) {
        return !move(number, OFFERED, FREE) && move(number, OPEN, RECALLED);
    }

    public boolean isRecalled(int number) {
        return is(number, RECALLED);
    }

    // The borrower's side.

    /** Returns the handle of a loan that is on offer, or else null. */
    public byte @Nullable [] offered(int number) {
        if (!is(number, OFFERED)) {
            return null;
        }
        int length = memory.getInt(at(number) + HANDLE_LENGTH);
        Violations.unless(length > 0 && length <= DeviceRuntime.MAX_HANDLE_SIZE, "an impossible handle", length);
        byte[] handle = new byte[length];
        memory.get(at(number) + HANDLE, handle);
        VarHandle.loadLoadFence();
        return is(number, OFFERED) ? handle : null;
    }

    /** Says that the handle is about to be opened, or returns false if it has been recalled. */
    public boolean open(int number) {
        return move(number, OFFERED, OPEN);
    }

    /** Says that the handle is not open, and will not be opened again. */
    public void close(int number) {
        if (!move(number, OPEN, REFUSED)) {
            move(number, RECALLED, FREE);
        }
    }

    private boolean is(int number, int state) {
        return (long) Bytes.LONG.getVolatile(memory, at(number)) == word(number, state);
    }

    private boolean move(int number, int from, int to) {
        return Bytes.LONG.compareAndSet(memory, at(number), word(number, from), word(number, to));
    }

    private int at(int number) {
        return start + slotOf(number) * SLOT_SIZE;
    }

    private static long word(int number, int state) {
        return (long) number << Integer.SIZE | state;
    }
}
