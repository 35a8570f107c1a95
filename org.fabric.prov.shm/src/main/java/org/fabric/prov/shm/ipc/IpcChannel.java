package org.fabric.prov.shm.ipc;

import java.util.Set;
import org.fabric.prov.shm.connect.Connection;
import org.fabric.util.hmem.DeviceDomain;

/** What one end of a channel lends and borrows of device memory. A sender lends what it sends, and a receiver what is read. */
public final class IpcChannel {
    private final HandleLender lender;
    private final HandleBorrower borrower;
    private final Set<IpcChannel> open;

    /** Takes the set of its endpoint's channels, which it is in between {@link #open()} and {@link #close()}. */
    public IpcChannel(Connection connection, boolean sender, DeviceDomain devices, Set<IpcChannel> open) {
        lender = new HandleLender(connection, connection.segment().handles(sender), devices.statistics());
        borrower = new HandleBorrower(connection, connection.segment().handles(!sender), devices);
        this.open = open;
    }

    public HandleLender lender() {
        return lender;
    }

    public HandleBorrower borrower() {
        return borrower;
    }

    public void open() {
        open.add(this);
    }

    /** Acts on recalls and on their answers, each of which rings the doorbell. */
    public void onDoorbell() {
        borrower.closeRecalled();
        lender.collect();
    }

    /** Recalls all that it has lent, and returns whether that is back. */
    public boolean recallAll() {
        return lender.recallAll();
    }

    /** Must come before the socket and the segment go. */
    public void close() {
        borrower.close();
        lender.close();
        open.remove(this);
    }
}
