package org.fabric.prov.verbs.rdmacore;

import java.nio.ByteBuffer;
import org.fabric.util.verbs.RdmaCore;
import org.fabric.util.verbs.Verbs;

/** The classic calls of libibverbs. Every driver has those, while several lack the extended ones that efa uses. */
final class Ibv {
    private Ibv() {}

    /** Returns the functions. Open a device first, which says why if there is no library. */
    static Calls calls() {
        return Loaded.CALLS;
    }

    private static final class Loaded {
        static final Calls CALLS = RdmaCore.load(Calls.class, Verbs.SONAME, "rdma-core");
    }

    /** Public only because JNR-FFI implements it in another class loader. Pointers are plain numbers. */
    public interface Calls {
        long ibv_create_cq(long context, int entries, long owner, long channel, int vector);

        int ibv_destroy_cq(long queue);

        long ibv_create_qp(long domain, ByteBuffer attributes);

        int ibv_modify_qp(long queuePair, ByteBuffer attributes, int mask);

        int ibv_query_qp(long queuePair, ByteBuffer attributes, int mask, ByteBuffer initial);

        int ibv_destroy_qp(long queuePair);

        int ibv_query_pkey(long context, int port, int index, ByteBuffer key);

        long _ibv_query_gid_table(long context, ByteBuffer entries, long count, int flags, long entrySize);
    }
}
