package org.fabric.prov.efa.peer;

/**
 * The life of the link to one peer.
 *
 * <pre>
 *   NEW --- a packet ---&gt; HANDSHAKE_SENT --- its handshake ---&gt; ESTABLISHED
 *    |                          |                                    |
 *    +--------------------------+------------------+-----------------+
 *                               |                  |
 *      silence, an error, a violation or a goodbye |  its queue pair is gone
 *                               v                  +---------------------------------+
 *       +--- told ---------&gt; FAILED ---- drained ----+                               |
 *       |                       |                    v                               v
 *   GOODBYE_DUE &lt;-- a packet ---+--------------- RETIRED --- a successor appears --&gt; GONE
 *       |                                          ^ |       (from all three)        |
 *       +------------------- drained --------------+ | too many are retired          | drained
 *                                                    +-----------&gt; CLOSED &lt;----------+
 * </pre>
 *
 * A link is drained when the device has returned all of its work requests. Every state also leads to {@link #CLOSED}
 * when this endpoint's own queue pair closes.
 */
public enum LinkState {
    /** Nothing has come from the peer, which is sent a probe to provoke its handshake. */
    NEW,
    /** The peer's first packet has been answered with this endpoint's handshake. */
    HANDSHAKE_SENT,
    /** The peer's handshake has said what it can do, so every kind of operation can start. */
    ESTABLISHED,
    /** The peer has been given up but may live on, and the device may still hold work requests for it. */
    FAILED,
    /** A peer that has been given up has sent a packet, and is told as soon as the device has none for it. */
    GOODBYE_DUE,
    /** The link has no address handle any more, and stays only to turn the peer's packets away. */
    RETIRED,
    /** The peer's queue pair no longer exists, and the link waits for the device to return its work requests. */
    GONE,
    /** The endpoint has forgotten the link. */
    CLOSED;

    public boolean hasFailed() {
        return this != NEW && this != HANDSHAKE_SENT && this != ESTABLISHED;
    }

    /** Returns whether the diagram has a transition from this state to another. */
    boolean leadsTo(LinkState next) {
        return switch (next) {
            case NEW -> false;
            case HANDSHAKE_SENT -> this == NEW;
            case ESTABLISHED -> this == HANDSHAKE_SENT;
            case FAILED -> !hasFailed() || this == GOODBYE_DUE;
            case GOODBYE_DUE -> this == FAILED || this == RETIRED;
            case RETIRED -> this == FAILED || this == GOODBYE_DUE;
            case GONE -> this != CLOSED;
            case CLOSED -> true;
        };
    }
}
