package org.fabric.util.verbs;

import java.nio.ByteBuffer;
import org.fabric.util.verbs.Abi.IbvPortAttr;

/** What a device reports of one of its ports. */
public record PortAttributes(
        boolean active, int mtuBytes, long maxMessageBytes, int gids, int localId, int serviceLevel) {
    static PortAttributes read(ByteBuffer struct) {
        return new PortAttributes(
                struct.getInt(IbvPortAttr.STATE) == Abi.IBV_PORT_ACTIVE,
                128 << struct.getInt(IbvPortAttr.ACTIVE_MTU),
                Integer.toUnsignedLong(struct.getInt(IbvPortAttr.MAX_MSG_SZ)),
                struct.getInt(IbvPortAttr.GID_TBL_LEN),
                struct.getChar(IbvPortAttr.LID),
                struct.get(IbvPortAttr.SM_SL));
    }
}
