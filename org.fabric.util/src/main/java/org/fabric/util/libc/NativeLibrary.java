package org.fabric.util.libc;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.CallingConvention;
import com.kenai.jffi.HeapInvocationBuffer;
import com.kenai.jffi.Invoker;
import com.kenai.jffi.Library;
import com.kenai.jffi.MemoryIO;
import com.kenai.jffi.Struct;
import com.kenai.jffi.Type;
import java.lang.ref.Reference;
import java.util.Collections;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/**
 * A shared library whose functions are called by address, through the layer below JNR-FFI. That suits a library whose
 * versions differ in their functions, and it can pass a structure by value, which JNR-FFI cannot.
 */
public final class NativeLibrary {
    private static final int RTLD_LAZY = 1;

    private final Library library;

    private NativeLibrary(Library library) {
        this.library = library;
    }

    /**
     * Loads a library for the rest of the process's life, since it may start threads of its own.
     *
     * @throws FabricException {@link ErrorCode#NO_DEVICE} with the dynamic linker's complaint
     */
    public static NativeLibrary open(String soname) {
        NativeAccess.require();
        Library library = Library.openLibrary(soname, Library.LAZY | Library.LOCAL);
        if (library == null) {
            throw new FabricException(ErrorCode.NO_DEVICE, String.valueOf(Library.getLastError()));
        }
        // jffi closes its own reference when the object is collected, so this takes another that is never closed.
        byte[] name = (soname + '\0').getBytes(UTF_8);
        NativeBlock block = new NativeBlock(name.length);
        block.bytes.put(name);
        try {
            call(Library.getDefault().getSymbolAddress("dlopen"), block.address, RTLD_LAZY, 0, 0, 0);
        } finally {
            Reference.reachabilityFence(block);
        }
        return new NativeLibrary(library);
    }

    /** Returns the address of a function, or 0 if this version of the library lacks it. */
    public long find(String symbol) {
        return library.getSymbolAddress(symbol);
    }

    /**
     * Calls a function of up to five integers or pointers, and allocates nothing. Each travels in a register on both of
     * our architectures, so a function ignores those that it does not have. Cast the result to the function's own type.
     */
    public static long call(long function, long first, long second, long third, long fourth, long fifth) {
        return Words.INVOKER.invokeL5(Words.FIVE, function, first, second, third, fourth, fifth);
    }

    /** Reads a C string that a library owns. */
    public static String string(long address) {
        return new String(MemoryIO.getInstance().getZeroTerminatedByteArray(address), UTF_8);
    }

    /**
     * The arguments of {@code int f(void *, struct { char bytes[N]; }, int)}. libffi knows where the structure goes: on
     * the stack on x86-64, and behind a pointer on AArch64.
     */
    public static final class StructCall {
        private final CallContext signature;
        private final HeapInvocationBuffer arguments;

        public StructCall(long pointer, byte[] struct, int number) {
            Type bytes = Struct.newStruct(
                    Collections.nCopies(struct.length, Type.UINT8).toArray(Type[]::new));
            signature = CallContext.getCallContext(
                    Type.SINT, new Type[] {Type.POINTER, bytes, Type.SINT}, CallingConvention.DEFAULT, false);
            arguments = new HeapInvocationBuffer(signature);
            arguments.putAddress(pointer);
            arguments.putStruct(struct, 0);
            arguments.putInt(number);
        }

        public int invoke(long function) {
            return Words.INVOKER.invokeInt(signature, function, arguments);
        }
    }

    /** Apart, so that {@link #open} can explain why jffi does not load before anything needs it. */
    private static final class Words {
        static final Invoker INVOKER = Invoker.getInstance();
        static final CallContext FIVE = CallContext.getCallContext(
                Type.SINT64,
                Collections.nCopies(5, Type.SINT64).toArray(Type[]::new),
                CallingConvention.DEFAULT,
                false);
    }
}
