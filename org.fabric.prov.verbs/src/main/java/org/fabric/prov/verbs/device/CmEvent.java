package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import org.fabric.prov.verbs.device.Cma.RdmaCmEvent;
import org.fabric.prov.verbs.device.Cma.RdmaConnParam;
import org.fabric.util.libc.Pages;

/** A copy of an {@code rdma_cm_event}. The original is acknowledged at once, as it blocks the destruction of its id. */
final class CmEvent {
    final int kind;
    final int status;
    final long id;

    /** For a request, the id that listens; otherwise 0. */
    final long listener;

    final byte[] frame;

    CmEvent(long pointer) {
        ByteBuffer event = Pages.view(pointer, RdmaCmEvent.SIZE);
        kind = event.getInt(RdmaCmEvent.EVENT);
        status = event.getInt(RdmaCmEvent.STATUS);
        id = event.getLong(RdmaCmEvent.ID);
        listener = event.getLong(RdmaCmEvent.LISTEN_ID);
        long data = event.getLong(RdmaCmEvent.PARAM + RdmaConnParam.PRIVATE_DATA);
        int length = Byte.toUnsignedInt(event.get(RdmaCmEvent.PARAM + RdmaConnParam.PRIVATE_DATA_LEN));
        frame = new byte[data == 0 ? 0 : length];
        if (frame.length > 0) {
            Pages.view(data, length).get(0, frame);
        }
    }
}
