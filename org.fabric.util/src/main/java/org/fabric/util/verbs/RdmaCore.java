package org.fabric.util.verbs;

import com.kenai.jffi.LastError;
import com.kenai.jffi.Library;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import jnr.ffi.LibraryLoader;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.NativeAccess;
import org.fabric.util.libc.Pages;

/** The libraries and structures of rdma-core, for this package and for a vendor's extensions of it. */
public final class RdmaCore {
    /**
     * More bytes than any structure that we pass has, so that a newer library finds zeros in the members that it adds.
     */
    public static final int STRUCT_ROOM = 256;

    /** librdmacm never closes the devices that it opens, so loading it anew with each provider would leak them. */
    private static final Map<String, Library> RESIDENT = new ConcurrentHashMap<>();

    private RdmaCore() {}

    /**
     * Binds an interface to a library, which the dynamic linker finds by its soname.
     *
     * @param source what to install if it is missing
     */
    public static <T> T load(Class<T> functions, String soname, String source) {
        NativeAccess.require();
        try {
            T library = LibraryLoader.create(functions).failImmediately().load(soname);
            RESIDENT.computeIfAbsent(soname, name -> Library.openLibrary(name, Library.LAZY | Library.LOCAL));
            return library;
        } catch (UnsatisfiedLinkError e) {
            String detail = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
            throw new FabricException(
                    ErrorCode.NO_DEVICE, "cannot load " + soname + " (" + detail + "); install " + source, e);
        }
    }

    /**
     * Returns zeroed memory for one structure. Use it after the call that takes it, or make that call {@link #with} it.
     */
    public static ByteBuffer struct() {
        return ByteBuffer.allocateDirect(STRUCT_ROOM).order(ByteOrder.nativeOrder());
    }

    /** Makes a call with a structure. JNR-FFI passes its address alone, so the collector could free it meanwhile. */
    public static long with(ByteBuffer struct, LongSupplier call) {
        try {
            return call.getAsLong();
        } finally {
            Reference.reachabilityFence(struct);
        }
    }

    /** Reads a pointer from a structure that a library owns. It is slow, so keep the result. */
    public static long pointer(long struct, int offset) {
        return Pages.view(struct + offset, Long.BYTES).getLong(0);
    }

    /** Returns the error number that this thread's last call of an exported function left. */
    public static int errno() {
        return LastError.getInstance().get();
    }

    /** Sets this thread's error number to 0, ahead of a call that may fail without setting it. */
    public static void clearErrno() {
        LastError.getInstance().set(0);
    }

    /** Reads an {@code int}, as {@link #pointer} reads a pointer. */
    public static int integer(long struct, int offset) {
        return Pages.view(struct + offset, Integer.BYTES).getInt(0);
    }
}
