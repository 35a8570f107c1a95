package org.fabric.util.verbs;

import com.kenai.jffi.Library;
import java.io.File;
import java.nio.ByteBuffer;
import java.util.stream.Stream;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Errno;
import org.fabric.util.libc.Libc;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The functions that libibverbs exports. The library is loaded on first use. */
public final class Verbs {
    public static final String SONAME = "libibverbs.so.1";

    private static final String KERNEL_DEVICES = "/sys/class/infiniband_verbs";

    private static volatile @Nullable Calls calls;

    private Verbs() {}

    /** Returns the library, or throws {@link ErrorCode#NO_DEVICE} with the reason why it can have no device. */
    static Calls calls() {
        Calls loaded = calls;
        if (loaded == null) {
            checkKernel();
            loaded = RdmaCore.load(Calls.class, SONAME, "rdma-core (libibverbs1 on Debian)");
            calls = loaded;
        }
        return loaded;
    }

    /**
     * Calls {@code ibv_reg_dmabuf_mr}, which has too many arguments for {@link Calls}.
     *
     * @throws FabricException if the library is too old to have it
     */
    static long registerDmabuf(long domain, long offset, long length, long address, int descriptor, int access) {
        long function =
                Library.getCachedInstance(SONAME, Library.LAZY | Library.LOCAL).getSymbolAddress("ibv_reg_dmabuf_mr");
        if (function == 0) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, "that needs rdma-core 34 or later");
        }
        return Libc.callWithSix(function, domain, offset, length, address, descriptor, access);
    }

    /** A failure to free leaves the caller nothing to do, and must not stop it from freeing the rest. */
    public static void freed(int errno, String what) {
        if (errno != 0) {
            LoggerFactory.getLogger(Verbs.class).warn("cannot free {}: {}", what, Errno.text(errno));
        }
    }

    /** Most hosts have no device, and can be told so without the cost of loading native code. */
    private static void checkKernel() {
        String[] devices = new File(KERNEL_DEVICES).list();
        if ((devices == null || devices.length == 0) && !isRedirected()) {
            throw new FabricException(
                    ErrorCode.NO_DEVICE, "the kernel has no RDMA device (there is none in " + KERNEL_DEVICES + ")");
        }
    }

    /** Returns whether the environment names another sysfs or another libibverbs, which then has the last word. */
    private static boolean isRedirected() {
        return System.getenv("SYSFS_PATH") != null
                || Stream.of(System.getenv().getOrDefault("LD_LIBRARY_PATH", "").split(":", -1))
                        .anyMatch(directory -> new File(directory, SONAME).exists());
    }

    /** Public only because JNR-FFI implements it in another class loader. Pointers are plain numbers. */
    public interface Calls {
        long ibv_get_device_list(int[] count);

        void ibv_free_device_list(long list);

        String ibv_get_device_name(long device);

        long ibv_open_device(long device);

        int ibv_close_device(long context);

        int ibv_query_device(long context, ByteBuffer attributes);

        int ibv_query_port(long context, int port, ByteBuffer attributes);

        int ibv_query_gid(long context, int port, int index, ByteBuffer gid);

        long ibv_alloc_pd(long context);

        int ibv_dealloc_pd(long domain);

        long ibv_reg_mr(long domain, long address, long length, int access);

        int ibv_dereg_mr(long registration);

        long ibv_create_ah(long domain, ByteBuffer attributes);

        int ibv_destroy_ah(long handle);

        long ibv_create_comp_channel(long context);

        int ibv_destroy_comp_channel(long channel);

        int ibv_get_cq_event(long channel, long queue, long queueContext);

        void ibv_ack_cq_events(long queue, int count);

        int ibv_destroy_cq(long queue);

        long ibv_qp_to_qp_ex(long queuePair);

        int ibv_modify_qp(long queuePair, ByteBuffer attributes, int mask);

        int ibv_destroy_qp(long queuePair);

        int ibv_get_async_event(long context, long event);

        void ibv_ack_async_event(long event);
    }
}
