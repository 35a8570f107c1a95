package org.fabric.prov.tcp.protocol;

/**
 * The life of a {@link Connection}, from the end of its handshake.
 *
 * <pre>
 *          the stream ends or fails,              the peer has left a message
 *          or a transfer aborts it                for which there is no room
 *  OPEN ─────────────────────────────▶ BROKEN ─────────────────────────────▶ DRAINING
 *   │                                    │                                      │
 *   │ the endpoint closes, or            │ all that the peer sent               │ all that the peer sent
 *   │ the peer breaks the protocol       │ has been taken                       │ has been taken
 *   ▼                                    ▼                                      ▼
 *   └─────────────────────────────────▶ CLOSED ◀────────────────────────────────┘
 * </pre>
 *
 * The endpoint's close and a protocol violation also lead from the two middle states to {@link #CLOSED}.
 */
enum ConnectionState {
    /** Frames flow in both directions. */
    OPEN,

    /**
     * Nothing is written any more. A stream can break deep in another call, and the peer's last answers may still be in
     * it, so operations stay pending until the next poll has read those.
     */
    BROKEN,

    /**
     * The operations have failed, but messages of the peer remain in the stream. They stay there until the endpoint has
     * room or depends on the peer's end, so that a dead peer costs no more memory than a live one.
     */
    DRAINING,

    /** The stream is closed, and no operation or announcement is left. */
    CLOSED
}
