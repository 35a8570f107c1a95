package org.fabric.util.mesh;

import java.util.concurrent.TimeUnit;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;

/** The errors of a link that could not be connected. */
final class ConnectFailures {
    private ConnectFailures() {}

    /** Another endpoint has taken over the port of the one that was inserted. */
    static Failure stale(Link link) {
        return new Failure(
                ErrorCode.PEER_GONE,
                "peer gone: " + link.source + " is now another endpoint, which does not have the secret of the address"
                        + " that was inserted; get the peer's present address");
    }

    static Failure noCallBack(Link link, Address own) {
        return new Failure(
                ErrorCode.CONNECTION_REFUSED,
                link.source + " cannot call back to " + own.withoutSecret()
                        + " to verify this caller; open the firewall for that, or insert the whole text of its address,"
                        + " which ends with the secret");
    }

    static Failure overdue(Link link, long connectNanos) {
        String limit = TimeUnit.NANOSECONDS.toMillis(connectNanos) + " ms (FI_CONNECT_TIMEOUT_MS)";
        if (link.rejection != null && link.rejection.hasReasonOf(Rejection.NOT_INVITED)) {
            return new Failure(
                    ErrorCode.CONNECTION_REFUSED,
                    link.source + " admits only callers that have its secret or that it has inserted, and has not"
                            + " inserted this one within " + limit
                            + "; insert the whole text of its address, which ends with the secret");
        }
        return Failure.peerGone(link.source.address(), "did not accept a connection within " + limit);
    }

    /** A local resource has run out, so a caller has to dial again. */
    static Failure shortage(Address caller, FabricException cause) {
        return new Failure(cause.code(), "cannot accept a connection from " + caller + " yet: " + cause.getMessage());
    }
}
