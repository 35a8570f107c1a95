package org.fabric.util.verbs;

import com.kenai.jffi.LastError;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import jnr.ffi.LibraryLoader;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Pages;

/** The libraries and structures of rdma-core, for this package and for a vendor's extensions of it. */
public final class Native {
    /** More bytes than any structure that we pass has, so that a newer library finds zeros in the members that it adds. */
    public static final int STRUCT_ROOM = 256;

    private Native() {}

    /**
     * Binds an interface to a library, which the dynamic linker finds by its soname.
     *
     * @param source what to install if it is missing
     */
    public static <T> T load(Class<T> functions, String soname, String source) {
        try {
            return LibraryLoader.create(functions).failImmediately().load(soname);
        } catch (UnsatisfiedLinkError e) {
            String detail = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
            throw new FabricException(
                    ErrorCode.NO_DEVICE, "cannot load " + soname + " (" + detail + "); install " + source, e);
        }
    }

    /** Returns zeroed memory for one structure. */
    public static ByteBuffer struct() {
        return ByteBuffer.allocateDirect(STRUCT_ROOM).order(ByteOrder.nativeOrder());
    }

    /** Reads a pointer from a structure that a library owns. It is slow, so keep the result. */
    public static long pointer(long struct, int offset) {
        return Pages.view(struct + offset, Long.BYTES).getLong(0);
    }

    /** Returns the error number that this thread's last call of an exported function left. */
    public static int errno() {
        return LastError.getInstance().get();
    }

    static int integer(long struct, int offset) {
        return Pages.view(struct + offset, Integer.BYTES).getInt(0);
    }
}
