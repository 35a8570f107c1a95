package org.fabric.util.verbs;

import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.libc.Errno;
import org.fabric.util.verbs.Abi.IbvContext;
import org.fabric.util.verbs.Abi.VerbsContext;

/** An open device: an {@code ibv_context}. */
public final class VerbsDevice implements AutoCloseable {
    private static final long EXTENDED_ABI = -1;

    private final String name;
    private final long context;
    private final DeviceAttributes attributes;
    private boolean closed;

    private VerbsDevice(String name, long context) {
        this.name = name;
        this.context = context;
        ByteBuffer struct = RdmaCore.struct();
        int errno = Verbs.calls().ibv_query_device(context, struct);
        if (errno != 0) {
            Verbs.freed(Verbs.calls().ibv_close_device(context), name);
            throw Errno.exception(errno, "query " + name);
        }
        attributes = DeviceAttributes.read(struct);
    }

    /**
     * Returns the names of this host's devices.
     *
     * @throws FabricException {@link ErrorCode#NO_DEVICE} if the library or the kernel's support is missing
     */
    public static List<String> names() {
        return withDevices(devices -> List.copyOf(devices.keySet()));
    }

    public static VerbsDevice open(String name) {
        return withDevices(devices -> {
            Long device = devices.get(name);
            if (device == null) {
                throw new FabricException(
                        ErrorCode.NO_DEVICE, "there is no RDMA device " + name + ", only " + devices.keySet());
            }
            long context = Verbs.calls().ibv_open_device(device);
            if (context == 0) {
                throw Errno.exception(RdmaCore.errno(), "open " + name + " (through /dev/infiniband)");
            }
            return new VerbsDevice(name, context);
        });
    }

    public String name() {
        return name;
    }

    /** Returns the {@code ibv_context}, for a vendor's functions. */
    public long context() {
        return context;
    }

    public DeviceAttributes attributes() {
        return attributes;
    }

    /** Queries a port. Their numbers start at 1. */
    public PortAttributes port(int port) {
        ByteBuffer struct = RdmaCore.struct();
        int errno = Verbs.calls().ibv_query_port(context, port, struct);
        if (errno != 0) {
            throw Errno.exception(errno, "query port " + port + " of " + name);
        }
        return PortAttributes.read(struct);
    }

    public Gid gid(int port, int index) {
        ByteBuffer struct = RdmaCore.struct();
        if (Verbs.calls().ibv_query_gid(context, port, index, struct) != 0) {
            throw Errno.exception(RdmaCore.errno(), "read GID " + index + " of port " + port + " of " + name);
        }
        return Gid.read(struct, 0);
    }

    /** Returns the standard way to create a {@link WorkCompletions}. */
    public QueueFactory completionQueues() {
        return extension(VerbsContext.CREATE_CQ_EX, "extended completion queues");
    }

    /** Returns the standard way to create a {@link QueuePair}. */
    public QueueFactory queuePairs() {
        return extension(VerbsContext.CREATE_QP_EX, "extended queue pairs");
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            Verbs.freed(Verbs.calls().ibv_close_device(context), name);
        }
    }

    @Override
    public String toString() {
        return name;
    }

    /** Returns a function from the context's table of operations. */
    public long operation(int offset) {
        return RdmaCore.pointer(context, IbvContext.OPS + offset);
    }

    /** Explains a failure to create one of the objects of which the device has a fixed number. */
    public FabricException refusal(int errno, String object, int limit, String cures) {
        String action = "create " + object + " on " + name;
        if (errno != Errno.ENOMEM && errno != Errno.ENOSPC) {
            return Errno.exception(errno, action);
        }
        return new FabricException(
                ErrorCode.NO_MEMORY,
                "cannot " + action + ": " + Errno.text(errno) + "; the device has a limit of " + limit
                        + ", which all processes of this host share; " + cures);
    }

    private QueueFactory extension(int offset, String what) {
        boolean present = RdmaCore.pointer(context, IbvContext.ABI_COMPAT) == EXTENDED_ABI
                && RdmaCore.pointer(context, VerbsContext.SZ) >= IbvContext.ABI_COMPAT + Long.BYTES - offset;
        long function = present ? RdmaCore.pointer(context, offset) : 0;
        if (function == 0) {
            throw new FabricException(ErrorCode.NOT_SUPPORTED, "the driver of " + name + " has no " + what);
        }
        return (owner, struct) -> FunctionPointers.create(function, owner, struct);
    }

    /** The pointers are valid only until the list is freed. */
    private static <T> T withDevices(Function<Map<String, Long>, T> action) {
        Verbs.Calls calls = Verbs.calls();
        int[] count = {0};
        long list = calls.ibv_get_device_list(count);
        if (list == 0) {
            int errno = RdmaCore.errno();
            throw new FabricException(ErrorCode.NO_DEVICE, "cannot list the RDMA devices: " + Errno.text(errno));
        }
        try {
            Map<String, Long> devices = new LinkedHashMap<>();
            for (int i = 0; i < count[0]; i++) {
                long device = RdmaCore.pointer(list, i * Long.BYTES);
                devices.put(calls.ibv_get_device_name(device), device);
            }
            return action.apply(devices);
        } finally {
            calls.ibv_free_device_list(list);
        }
    }
}
