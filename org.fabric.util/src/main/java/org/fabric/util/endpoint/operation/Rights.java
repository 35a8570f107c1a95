package org.fabric.util.endpoint.operation;

import java.util.Set;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.api.Flag;
import org.fabric.api.Info;
import org.fabric.api.Symbols;

/** The capabilities of an endpoint, in the form that the data path checks in one instruction. */
public final class Rights {
    public static final long SEND = of(Capability.MSG, Capability.SEND);
    public static final long SEND_TAGGED = of(Capability.TAGGED, Capability.SEND);
    public static final long RECEIVE = of(Capability.MSG, Capability.RECV);
    public static final long RECEIVE_TAGGED = of(Capability.TAGGED, Capability.RECV);
    public static final long DIRECTED = of(Capability.DIRECTED_RECV);
    public static final long DIRECTED_TAGGED = of(Capability.TAGGED_DIRECTED_RECV);
    public static final long MULTI = of(Capability.MULTI_RECV);
    public static final long MULTI_TAGGED = of(Capability.TAGGED_MULTI_RECV);
    public static final long SOURCE = of(Capability.SOURCE);
    public static final long RMA = of(Capability.RMA);
    public static final long ATOMIC = of(Capability.ATOMIC);
    public static final long READ = of(Capability.READ);
    public static final long WRITE = of(Capability.WRITE);
    public static final long REMOTE_READ = of(Capability.REMOTE_READ);
    public static final long REMOTE_WRITE = of(Capability.REMOTE_WRITE);

    private final long lacking;

    public Rights(Info info) {
        // A connection's receives name the other end, so that they end with it; and so do all its completions.
        long bits = Flag.toBits(info.caps()) | (info.endpointType() == EndpointType.MSG ? DIRECTED | SOURCE : 0);
        // As in fi_getinfo(3), naming no direction means all of them.
        bits |= allIfNone(bits, of(Capability.SEND, Capability.RECV));
        bits |= allIfNone(bits, READ | WRITE | REMOTE_READ | REMOTE_WRITE);
        lacking = ~((bits & DIRECTED) != 0 ? bits | DIRECTED_TAGGED : bits);
    }

    public boolean has(long wanted) {
        return (wanted & lacking) == 0;
    }

    public void require(long wanted) {
        if (!has(wanted)) {
            throw lacking(wanted);
        }
    }

    private FabricException lacking(long wanted) {
        String missing = Symbols.format(Flag.fromBits(Capability.class, wanted & lacking));
        return new FabricException(
                ErrorCode.NOT_SUPPORTED,
                "this call needs " + missing + ", which the endpoint was opened without; ask for it in the hints");
    }

    private static long allIfNone(long bits, long group) {
        return (bits & group) == 0 ? group : 0;
    }

    private static long of(Capability... caps) {
        return Flag.toBits(Set.of(caps));
    }
}
