package org.fabric.prov.verbs.device;

import java.nio.ByteBuffer;
import java.util.List;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.fabric.util.verbs.Abi.IbvQpCap;
import org.fabric.util.verbs.Abi.IbvQpInitAttr;
import org.fabric.util.verbs.Native;
import org.fabric.util.verbs.ProtectionDomain;
import org.fabric.util.verbs.VerbsDevice;

/**
 * Creates a domain's queue pairs, with as much inline data as the device grants. No query gives that limit, and some
 * drivers (bnxt_re) refuse too much without setting errno. So any refusal is followed by a try with less.
 */
final class PairFactory {
    private static final List<Integer> USUAL_INLINE_SIZES = List.of(256, 96, 64, 0);

    private final VerbsDevice device;
    private List<Integer> inlineSizes;

    PairFactory(VerbsDevice device, DeviceSettings settings) {
        this.device = device;
        inlineSizes = settings.insistsOnInline() ? List.of(settings.inlineBytes()) : USUAL_INLINE_SIZES;
    }

    /**
     * Returns a new {@code ibv_qp}, and leaves what the device granted in the attributes.
     *
     * @throws FabricException if the device refuses every inline size
     */
    long create(ProtectionDomain domain, QueuePair.Shape shape, ByteBuffer attributes) {
        int errno = 0;
        boolean shortage = false;
        for (int step = 0; step < inlineSizes.size(); step++) {
            attributes
                    .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_SEND_WR, shape.sendDepth())
                    .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_RECV_WR, Math.max(1, shape.receiveDepth()))
                    .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_SEND_SGE, shape.ranges())
                    .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_RECV_SGE, shape.ranges())
                    .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_INLINE_DATA, inlineSizes.get(step));
            Native.clearErrno();
            long pair = Ibv.calls().ibv_create_qp(domain.pointer(), attributes);
            if (pair != 0) {
                // A shortage passes, and a limit does not.
                inlineSizes =
                        shortage ? inlineSizes : inlineSizes.stream().skip(step).toList();
                return pair;
            }
            errno = Native.errno();
            shortage |= errno == Errno.ENOMEM;
        }
        String what =
                "a queue pair for %d sends (FI_VERBS_TX_SIZE), %d receives (FI_VERBS_RX_SIZE) and %d bytes inline (FI_VERBS_INLINE_SIZE)"
                        .formatted(shape.sendDepth(), shape.receiveDepth(), inlineSizes.get(inlineSizes.size() - 1));
        throw device.refusal(
                errno == 0 ? ErrorCode.INVALID_ARGUMENT.code() : errno,
                what,
                device.attributes().maxQueuePairs(),
                cures());
    }

    static String cures() {
        long limit = Libc.lockedMemoryLimit();
        return "each connection takes one, so keep fewer open"
                + (limit < 0
                        ? ""
                        : "; its queues also count against the " + limit
                                + " bytes that this process may lock (ulimit -l)");
    }
}
