package org.fabric.shell.libc;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.function.Supplier;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;

/** The CPUs that the calling thread may run on. Other threads are left alone. */
public final class Affinity {
    /** The most CPUs that Linux can be built for. */
    public static final int MAX_CPUS = 8192;

    private static final int MASK_SIZE = MAX_CPUS / Byte.SIZE;
    private static final int THIS_THREAD = 0;

    private Affinity() {}

    /** Returns their numbers, lowest first. */
    public static List<Integer> allowed() {
        return get().stream().boxed().toList();
    }

    /** Does work on one CPU. A thread or process that the work starts would stay on that CPU for good. */
    public static <T> T pinned(int cpu, Supplier<T> work) {
        BitSet before = get();
        BitSet one = new BitSet();
        one.set(cpu);
        if (!set(one)) {
            throw FabricException.invalid("cannot run on CPU %d; this process has CPUs %s", cpu, before);
        }
        try {
            return work.get();
        } finally {
            set(before);
        }
    }

    private static BitSet get() {
        byte[] mask = new byte[MASK_SIZE];
        if (Libc.INSTANCE.sched_getaffinity(THIS_THREAD, MASK_SIZE, mask) != 0) {
            throw new FabricException(ErrorCode.NOT_PERMITTED, "the system refuses sched_getaffinity");
        }
        return BitSet.valueOf(mask);
    }

    private static boolean set(BitSet cpus) {
        return Libc.INSTANCE.sched_setaffinity(THIS_THREAD, MASK_SIZE, Arrays.copyOf(cpus.toByteArray(), MASK_SIZE))
                == 0;
    }
}
