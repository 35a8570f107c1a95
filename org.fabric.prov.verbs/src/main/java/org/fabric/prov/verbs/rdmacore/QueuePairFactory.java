package org.fabric.prov.verbs.rdmacore;

import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.prov.verbs.device.DeviceSettings;
import org.fabric.prov.verbs.device.QueuePair;
import org.fabric.util.libc.Errno;
import org.fabric.util.verbs.Abi.IbvQpCap;
import org.fabric.util.verbs.Abi.IbvQpInitAttr;
import org.fabric.util.verbs.ProtectionDomain;
import org.fabric.util.verbs.RdmaCore;
import org.fabric.util.verbs.VerbsDevice;
import org.jspecify.annotations.Nullable;

/**
 * Creates a domain's queue pairs, and knows those that are open.
 *
 * <p>A pair gets as much inline data as the device grants. No query gives that limit, and some drivers (bnxt_re) refuse
 * too much without setting errno. So any refusal is followed by a try with less.
 */
final class QueuePairFactory {
    private static final List<Integer> USUAL_INLINE_SIZES = List.of(256, 96, 64, 0);

    private final VerbsDevice device;
    private final CompletionQueues completions;
    private final Map<Long, NativeQueuePair> byPointer = new LinkedHashMap<>();
    private List<Integer> inlineSizes;

    QueuePairFactory(VerbsDevice device, CompletionQueues completions, DeviceSettings settings) {
        this.device = device;
        this.completions = completions;
        inlineSizes = settings.insistsOnInline() ? List.of(settings.inlineBytes()) : USUAL_INLINE_SIZES;
    }

    /** Creates a pair of an {@code ibv_qp_type}, or throws a {@link FabricException} that names the limit in the way. */
    NativeQueuePair open(ProtectionDomain domain, int type, QueuePair.Shape shape, QueuePair.Listener listener) {
        CompletionQueues.Reservation reservation = completions.reserve(shape.sendDepth() + shape.receiveDepth());
        ByteBuffer attributes = RdmaCore.struct()
                .putLong(IbvQpInitAttr.SEND_CQ, reservation.queue())
                .putLong(IbvQpInitAttr.RECV_CQ, reservation.queue())
                .putInt(IbvQpInitAttr.QP_TYPE, type)
                .putInt(IbvQpInitAttr.SQ_SIG_ALL, 1);
        long pointer;
        try {
            pointer = create(domain, shape, attributes);
        } catch (FabricException e) {
            reservation.close();
            throw e;
        }
        int inlineBytes = attributes.getInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_INLINE_DATA);
        WindowPool windows = new WindowPool(device, domain, shape.sendDepth());
        NativeQueuePair pair = new NativeQueuePair(
                device, pointer, shape, inlineBytes, reservation, windows, listener, () -> byPointer.remove(pointer));
        byPointer.put(pointer, pair);
        return pair;
    }

    /** Returns the open pair with this {@code ibv_qp}, or null. */
    @Nullable
    NativeQueuePair find(long pointer) {
        return byPointer.get(pointer);
    }

    /** Returns a snapshot of the open pairs. */
    List<NativeQueuePair> all() {
        return List.copyOf(byPointer.values());
    }

    void closeAll() {
        all().forEach(NativeQueuePair::close);
    }

    /** Returns a new {@code ibv_qp}, and leaves what the device granted in the attributes. */
    private long create(ProtectionDomain domain, QueuePair.Shape shape, ByteBuffer attributes) {
        int errno = 0;
        boolean shortage = false;
        for (int step = 0; step < inlineSizes.size(); step++) {
            attributes
                    .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_SEND_WR, shape.sendDepth())
                    .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_RECV_WR, Math.max(1, shape.receiveDepth()))
                    .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_SEND_SGE, shape.ranges())
                    .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_RECV_SGE, shape.ranges())
                    .putInt(IbvQpInitAttr.CAP + IbvQpCap.MAX_INLINE_DATA, inlineSizes.get(step));
            RdmaCore.clearErrno();
            long pair = Ibv.calls().ibv_create_qp(domain.pointer(), attributes);
            if (pair != 0) {
                // Sizes beyond the device's limit are not tried again. A shortage may pass, and so rules none out.
                inlineSizes =
                        shortage ? inlineSizes : inlineSizes.stream().skip(step).toList();
                return pair;
            }
            errno = RdmaCore.errno();
            shortage |= errno == Errno.ENOMEM;
        }
        String what =
                "a queue pair for %d sends (FI_VERBS_TX_SIZE), %d receives (FI_VERBS_RX_SIZE) and %d bytes inline (FI_VERBS_INLINE_SIZE)"
                        .formatted(shape.sendDepth(), shape.receiveDepth(), inlineSizes.get(inlineSizes.size() - 1));
        throw device.refusal(
                errno == 0 ? ErrorCode.INVALID_ARGUMENT.code() : errno,
                what,
                device.attributes().maxQueuePairs(),
                CompletionQueues.cures());
    }
}
