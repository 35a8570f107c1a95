package org.fabric.prov.efa.rdm;

import java.util.Locale;
import org.fabric.api.Completion;
import org.fabric.prov.efa.device.DeviceError;
import org.fabric.prov.efa.wire.Field;
import org.fabric.prov.efa.wire.Packet;
import org.fabric.prov.efa.wire.PacketType;
import org.fabric.util.endpoint.Denial;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Operation;
import org.jspecify.annotations.Nullable;

/**
 * A read or a write of a peer's region by the device. The device checks each piece alone, and has one error for a wrong
 * key, range or right. So a peer that knows the extension is asked: first, where there are several pieces, and
 * afterwards, where the device refused.
 */
final class DeviceAccess extends Rdma {
    private boolean inquiring;
    private @Nullable Failure refusal;

    /** Starts it, or returns false if its memory cannot be registered. */
    boolean start(Link link, Operation access) {
        if (!open(link, access, access.kind() == Completion.Kind.WRITE)) {
            return false;
        }
        remote.clear();
        remote.add(access.remoteAddress(), access.length(), access.key());
        inquiring = false;
        refusal = null;
        if (isSplit() && link.isExtended() && !access.mustCopyNow()) {
            inquire();
        } else {
            run();
        }
        return true;
    }

    @Override
    void received(Packet packet) {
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
    void aborted(@Nullable Denial denial) {
        if (refusal == null || denial == null) {
            super.aborted(denial);
        } else {
            Failure cause = denial.failureOf(memory.get(0));
            fail(new Failure(cause.code(), cause.message() + " (" + refusal.message() + ")"));
        }
    }

    @Override
    void stopped(@Nullable Failure why, @Nullable DeviceError error) {
        if (why != null || error == null) {
            end(why);
            return;
        }
        String access = String.format(
                Locale.ROOT,
                "an RDMA %s of %d bytes at address 0x%x with key 0x%x",
                writes() ? "write" : "read",
                remote.length(0),
                remote.address(0),
                remote.key(0));
        refusal = transport().channel.explain(error, access, link());
        if (error.isBadRemoteKey() && link().isExtended()) {
            inquire();
        } else {
            end(refusal);
        }
    }

    @Override
    void recycle(Pools pools) {
        super.recycle(pools);
        pools.deviceAccesses.give(this);
    }

    private void inquire() {
        inquiring = true;
        Packet inquiry = outbox().header(PacketType.INQUIRY);
        inquiry.targets().set(remote);
        outbox().reply(inquiry.set(Field.SEND_ID, id).set(Field.WRITES, writes() ? 1 : 0));
    }
}
