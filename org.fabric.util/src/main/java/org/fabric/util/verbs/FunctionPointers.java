package org.fabric.util.verbs;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.CallingConvention;
import com.kenai.jffi.Invoker;
import com.kenai.jffi.Type;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.Collections;
import org.fabric.util.libc.Pages;

/**
 * Calls through function pointers, which is all that the data path of verbs has. Every argument is an integer or a
 * pointer, and so travels in a whole register on both of our architectures.
 */
public final class FunctionPointers {
    private static final Invoker INVOKER = Invoker.getInstance();
    private static final CallContext ONE = words(1, false);
    private static final CallContext TWO = words(2, false);
    private static final CallContext THREE = words(3, false);
    private static final CallContext FOUR = words(4, false);
    private static final CallContext TWO_WITH_ERRNO = words(2, true);

    private FunctionPointers() {}

    public static int call(long function, long first) {
        return (int) INVOKER.invokeL1(ONE, function, first);
    }

    public static int call(long function, long first, long second) {
        return (int) INVOKER.invokeL2(TWO, function, first, second);
    }

    public static int call(long function, long first, long second, long third) {
        return (int) INVOKER.invokeL3(THREE, function, first, second, third);
    }

    static int call(long function, long first, long second, long third, long fourth) {
        return (int) INVOKER.invokeL4(FOUR, function, first, second, third, fourth);
    }

    /** Calls a function that returns a pointer. */
    public static long pointer(long function, long first, long second) {
        return INVOKER.invokeL2(TWO, function, first, second);
    }

    /** Calls a function that returns a new object, or 0 and an error number. */
    static long create(long function, long context, ByteBuffer attributes) {
        try {
            return INVOKER.invokeL2(TWO_WITH_ERRNO, function, context, Pages.addressOf(attributes));
        } finally {
            Reference.reachabilityFence(attributes);
        }
    }

    private static CallContext words(int count, boolean savesErrno) {
        Type[] arguments = Collections.nCopies(count, Type.SINT64).toArray(Type[]::new);
        return CallContext.getCallContext(Type.SINT64, arguments, CallingConvention.DEFAULT, savesErrno);
    }
}
