package org.fabric.util.mesh;

import java.util.concurrent.TimeUnit;
import org.fabric.api.Address;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Failure;
import org.jspecify.annotations.Nullable;

/** The errors of a link that could not be connected. */
final class ConnectFailures {
    private static final String KEY_SOURCES = " in Hints.authKey, FI_AUTH_KEY or FI_AUTH_KEY_FILE";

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

    /** Returns the failure that a rejection means if it is about the shared key, and otherwise null. */
    static @Nullable Failure ofKey(Link link, Rejection why) {
        if (why.hasReasonOf(Rejection.KEY_REQUIRED)) {
            return denied(link, "requires a shared key, and this endpoint has none; give it the same" + KEY_SOURCES);
        } else if (why.hasReasonOf(Rejection.NO_KEY_HERE)) {
            return denied(link, "has no shared key, and this endpoint requires one; give both the same" + KEY_SOURCES);
        } else if (!why.isWrongKey()) {
            return null;
        }
        return why.voucher == Credentials.place(link.source.address())
                ? denied(link, "has another shared key than this endpoint; give both the same" + KEY_SOURCES)
                : denied(
                        link,
                        "leads to an endpoint at another address, and the proof of a shared key holds only for the address"
                                + " that was dialled; reach the endpoint without a proxy or address translation");
    }

    static Failure unproven(Link link) {
        return denied(
                link,
                "has not proved the shared key that this endpoint requires; it may be a C program, which cannot, or an"
                        + " impostor");
    }

    /** A local resource has run out, so a caller has to dial again. */
    static Failure shortage(Address caller, FabricException cause) {
        return new Failure(cause.code(), "cannot accept a connection from " + caller + " yet: " + cause.getMessage());
    }

    private static Failure denied(Link link, String what) {
        return new Failure(ErrorCode.ACCESS_DENIED, "access denied: " + link.source + " " + what);
    }
}
