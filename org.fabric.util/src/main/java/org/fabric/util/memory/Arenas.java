package org.fabric.util.memory;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Tells a direct buffer of a {@code java.lang.foreign} arena, which can be closed under it, from any other. That API is not in Java 17. */
final class Arenas {
    private static final int VERSION = Runtime.version().feature();

    /** Before Java 19 they are the scopes of an incubator module. */
    private static final boolean EXIST = VERSION >= 19
            || ModuleLayer.boot().findModule("jdk.incubator.foreign").isPresent();

    /** {@code MemorySegment.ofBuffer(buffer).scope()}, which has its present meaning from Java 21 on. */
    private static final @Nullable MethodHandle SCOPE_OF = VERSION >= 21 ? scopeOf() : null;

    private Arenas() {}

    /** Returns false if a buffer is certainly no arena's. An arena's has the same scope whenever it is asked, and another gets a new one. */
    @SuppressWarnings("ReferenceEquality")
    static boolean mayOwn(ByteBuffer direct) {
        if (SCOPE_OF == null) {
            return EXIST;
        }
        try {
            Object scope = (Object) SCOPE_OF.invokeExact(direct);
            return scope == (Object) SCOPE_OF.invokeExact(direct);
        } catch (Error e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException("cannot get the scope of " + direct, e);
        }
    }

    private static MethodHandle scopeOf() {
        try {
            Class<?> segment = Class.forName("java.lang.foreign.MemorySegment");
            MethodHandles.Lookup lookup = MethodHandles.publicLookup();
            return MethodHandles.filterReturnValue(
                            lookup.unreflect(segment.getMethod("ofBuffer", Buffer.class)),
                            lookup.unreflect(segment.getMethod("scope")))
                    .asType(MethodType.methodType(Object.class, ByteBuffer.class));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Java " + VERSION + " lacks a part of java.lang.foreign", e);
        }
    }
}
