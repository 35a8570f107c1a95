package org.fabric.prov.efa.transfer;

import java.util.Locale;
import org.fabric.prov.efa.device.AdapterInfo;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.stats.Statistics;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.TransportHost;
import org.fabric.util.verbs.Pins;
import org.jspecify.annotations.Nullable;

/**
 * The application's read or write of a peer's region, made by the device.
 *
 * <p>The device checks each piece alone, and has one error for a wrong key, range or right. So a peer that speaks the
 * extension is sent an INQUIRY in two cases: before an access of several pieces, so that a bad one changes no byte, and
 * after the device has refused, to learn the exact cause.
 */
public final class RdmaAccess extends RdmaTransfer {
    private boolean inquiring;
    private @Nullable Failure refusal;

    RdmaAccess(TransportHost host, Statistics statistics, Pins.Policy pinning, AdapterInfo device) {
        super(host, statistics, pinning, device);
    }

    /** Starts it, or returns false if its memory cannot be registered. */
    public boolean start(TransferTable table, Operation access) {
        if (!open(table, Kind.TRANSMIT, access)) {
            return false;
        }
        remote.clear();
        remote.add(access.remoteAddress(), access.length(), access.key());
        inquiring = false;
        refusal = null;
        if (isSplit() && peer().isExtended() && !access.mustCopyNow()) {
            inquire();
        } else {
            run();
        }
        return true;
    }

    @Override
    public void received(Packet packet) {
        if (packet.type() != PacketType.RECEIPT || !inquiring) {
            super.received(packet);
        } else if (refusal != null) {
            end(refusal);
        } else {
            inquiring = false;
            run();
        }
    }

    @Override
    public void aborted(@Nullable Denial denial) {
        if (refusal == null || denial == null) {
            super.aborted(denial);
        } else {
            Failure cause = denial.failureOf(memory.get(0));
            fail(new Failure(cause.code(), cause.message() + " (" + refusal.message() + ")"));
        }
    }

    @Override
    void finished(@Nullable Failure why) {
        end(why);
    }

    @Override
    void refused(DeviceError error) {
        String access = String.format(
                Locale.ROOT,
                "an RDMA %s of %d bytes at address 0x%x with key 0x%x",
                writes() ? "write" : "read",
                remote.length(0),
                remote.address(0),
                remote.key(0));
        refusal = peer().explain(error, access);
        if (error.isBadRemoteKey() && peer().isExtended()) {
            inquire();
        } else {
            end(refusal);
        }
    }

    private void inquire() {
        inquiring = true;
        Packet inquiry = sender().header(PacketType.INQUIRY);
        inquiry.targets().set(remote);
        sender().sendOrQueue(inquiry.set(Field.SEND_ID, id).set(Field.WRITES, writes() ? 1 : 0));
    }
}
