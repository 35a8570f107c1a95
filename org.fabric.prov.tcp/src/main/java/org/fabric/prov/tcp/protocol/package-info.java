/**
 * What frames mean: messages, rendezvous, remote memory access, acknowledgements and credit.
 *
 * <p>A {@link org.fabric.prov.tcp.protocol.Connection} joins these parts. None of them knows the connection, and the
 * domain's lock guards them all.
 *
 * <pre>
 *  application ─▶ RequestQueue ─┐
 *                               ├─▶ FrameScheduler ─▶ FrameWriter ─▶ stream
 *           ┌───▶ ReplyQueue ───┘          │
 *           │                              ▼
 *           │                     OutstandingRequests
 *           │                              ▲ answers
 *           ├──── MessageReceiver ◀─┐      │
 *           └──── RmaTarget ◀───────┴─ FrameDispatcher ◀─ FrameReader ◀─ stream
 * </pre>
 *
 * A <i>request</i> is a frame that starts one of the application's operations. A <i>reply</i> is a frame that the peer
 * has asked for.
 */
@NullMarked
package org.fabric.prov.tcp.protocol;

import org.jspecify.annotations.NullMarked;
