package org.fabric.api;

import java.util.Map;
import org.osgi.annotation.versioning.ProviderType;

/**
 * What endpoints of every type have. A call that needs a capability which the endpoint's {@link Info} lacks throws
 * {@link ErrorCode#NOT_SUPPORTED}, and one that exceeds a size limit throws {@link ErrorCode#MESSAGE_TOO_LONG}.
 */
@ProviderType
public interface Endpoint extends AutoCloseable {
    /** Returns the entry that the endpoint was opened with. */
    Info info();

    /** Returns the address by which peers reach this endpoint. */
    Address address();

    /**
     * Ends the oldest receive that has this context, compared by identity, and still waits for a message. It ends with
     * {@link ErrorCode#CANCELED}. Other operations cannot be canceled, nor can the receives of an entry where
     * {@link Info#errorsBreakConnection()}, since the device has them.
     *
     * @return whether there was such a receive
     */
    boolean cancel(Object context);

    /** Returns a snapshot of the endpoint's diagnostic numbers, sorted by name. Each provider's page lists them. */
    Map<String, Long> statistics();

    /**
     * Closes the endpoint. It refuses new operations at once, and lingers for as long as peers keep taking the
     * transmits that it has accepted. Once they have taken nothing for {@code FI_LINGER_MS}, plus as long as they had been
     * taking (at most 30 s), it ends everything that is still pending. The queues then say what did not arrive.
     *
     * <p>For a {@link MsgEndpoint} that shares its domain, the time counts from when its peer stopped taking, even if that
     * was before the call. To end a connection without any wait, see {@link MsgEndpoint#shutdown()} and {@link
     * MsgEndpoint#abort()}.
     */
    @Override
    void close();
}
