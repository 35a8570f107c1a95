package org.fabric.shell.pair;

import java.io.Closeable;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.Arrays;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Socket addresses, and socket faults as {@link FabricException}s. */
public final class Sockets {
    private static final String DEBIAN_OWN_NAME = "127.0.1.1";

    private Sockets() {}

    /** Returns a host's first address of one family. */
    public static InetAddress resolve(String host, boolean ipv6) {
        try {
            return Arrays.stream(InetAddress.getAllByName(host))
                    .filter(address -> (address instanceof Inet6Address) == ipv6)
                    .findFirst()
                    .orElseThrow(() -> FabricException.invalid(
                            "'%s' has no %s", host, ipv6 ? "IPv6 address; leave out -6" : "IPv4 address; try -6"));
        } catch (UnknownHostException e) {
            throw FabricException.invalid("'%s' is neither an IP address nor the name of a known host", host);
        }
    }

    /**
     * Returns the address to listen at or call from. That is the wildcard if no host is given, and for the name that
     * Debian maps to 127.0.1.1, which is this host's own.
     */
    public static InetAddress resolveLocal(@Nullable String host, boolean ipv6) {
        InetAddress wildcard = resolve(ipv6 ? "::" : "0.0.0.0", ipv6);
        if (host == null) {
            return wildcard;
        }
        InetAddress found = resolve(host, ipv6);
        return found.getHostAddress().equals(DEBIAN_OWN_NAME) && !host.equals(DEBIAN_OWN_NAME) ? wildcard : found;
    }

    public static InetAddress loopback(boolean ipv6) {
        return resolve(ipv6 ? "::1" : "127.0.0.1", ipv6);
    }

    public static String text(InetSocketAddress address) {
        return address.getHostString() + " port " + address.getPort();
    }

    static FabricException failure(String attempt, IOException cause) {
        ErrorCode code = ErrorCode.IO_ERROR;
        if (cause instanceof ConnectException) {
            code = ErrorCode.CONNECTION_REFUSED;
        } else if (cause instanceof SocketTimeoutException) {
            code = ErrorCode.TIMED_OUT;
        } else if (cause instanceof BindException) {
            // Java has one exception for every errno of bind.
            code = String.valueOf(cause.getMessage()).contains("in use")
                    ? ErrorCode.ADDRESS_IN_USE
                    : ErrorCode.ADDRESS_NOT_AVAILABLE;
        }
        return new FabricException(code, attempt + ": " + cause.getMessage(), cause);
    }

    static void close(Closeable socket) {
        try {
            socket.close();
        } catch (IOException e) {
            LoggerFactory.getLogger(Sockets.class).debug("closing a control socket failed", e);
        }
    }
}
