package org.fabric.prov.shm.ipc;

import java.util.ArrayList;
import java.util.List;
import org.fabric.api.FabricException;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.prov.shm.ring.HandleTable;
import org.fabric.util.hmem.DeviceDomain;
import org.fabric.util.hmem.DeviceRange;
import org.fabric.util.hmem.PeerCopy;
import org.fabric.util.hmem.PeerMemory;
import org.fabric.util.memory.Payload;
import org.jspecify.annotations.Nullable;

/** Copies from the device allocations that the other end of a channel has lent. It keeps them open until their recall. */
public final class HandleBorrower {
    private final Connection connection;
    private final HandleTable table;
    private final DeviceDomain devices;
    private final PeerCopy copy;
    private final @Nullable Borrowed[] slots = new Borrowed[HandleTable.SLOTS];

    /** Those of other processes, which wait for this one to close them. */
    private final List<Borrowed> opened = new ArrayList<>();

    private static final class Borrowed {
        final int number;
        final PeerMemory memory;

        Borrowed(int number, PeerMemory memory) {
            this.number = number;
            this.memory = memory;
        }
    }

    HandleBorrower(Connection connection, HandleTable table, DeviceDomain devices) {
        this.connection = connection;
        this.table = table;
        this.devices = devices;
        copy = new PeerCopy(devices);
    }

    /** Starts to fill the first bytes of a payload, or returns false if they cannot go with the {@linkplain #copy() batch}. */
    public boolean add(int loan, long offset, Payload target, long length) {
        DeviceRange range = target.deviceRange();
        Borrowed borrowed = range == null ? null : borrow(loan, range.device());
        return range != null && borrowed != null && copy.add(borrowed.memory, offset, range, target.offset(), length);
    }

    /** Returns the batch of copies that was begun last. */
    public PeerCopy copy() {
        return copy;
    }

    /** Closes the handles that their lender wants back. */
    void closeRecalled() {
        for (int i = opened.size() - 1; i >= 0; i--) {
            if (table.isRecalled(opened.get(i).number)) {
                giveBack(opened.get(i));
            }
        }
    }

    void close() {
        List.copyOf(opened).forEach(this::giveBack);
    }

    private @Nullable Borrowed borrow(int loan, int device) {
        Borrowed known = slots[HandleTable.slotOf(loan)];
        if (known != null && known.number == loan) {
            return known;
        }
        byte[] handle = table.offered(loan);
        if (handle == null) {
            return null;
        }
        if (known != null) {
            giveBack(known);
        }
        PeerMemory own = PeerMemory.ofThisProcess(devices, handle);
        Borrowed borrowed = own != null ? new Borrowed(loan, own) : open(loan, handle, device);
        slots[HandleTable.slotOf(loan)] = borrowed;
        return borrowed;
    }

    private @Nullable Borrowed open(int loan, byte[] handle, int device) {
        // The driver refuses an allocation while a freed one at the same address is still open here.
        closeRecalled();
        if (!table.open(loan)) {
            return null;
        }
        try {
            Borrowed borrowed = new Borrowed(loan, PeerMemory.open(devices, handle, device));
            opened.add(borrowed);
            return borrowed;
        } catch (FabricException e) {
            devices.statistics().refused("its IPC handle opened", e);
            table.close(loan);
            connection.ring();
            return null;
        }
    }

    private void giveBack(Borrowed borrowed) {
        slots[HandleTable.slotOf(borrowed.number)] = null;
        if (opened.remove(borrowed)) {
            copy.await();
            borrowed.memory.close();
            table.close(borrowed.number);
            connection.ring();
        }
    }
}
