/**
 * The subprotocols of libfabric's EFA RDM protocol. A {@link org.fabric.prov.efa.transfer.Transfer} is this endpoint's
 * half of one exchange with a peer, and each subclass is the state machine of one half.
 *
 * <pre>
 *  subprotocol          the initiator's half   the other half
 *  eager or medium      EagerOrMediumSend      none: the message is delivered at once
 *  long-CTS message     LongCtsSend            UnmatchedMessage, then LongCtsReceive
 *  long-read message    LongReadSend           UnmatchedMessage, then LongReadReceive
 *  eager write          EagerWrite             LongCtsReceive, which ends at once
 *  long-CTS write       LongCtsSend            LongCtsReceive
 *  emulated read        LongCtsReceive         LongCtsSend
 *  RDMA read or write   RdmaAccess             none: the peer's device serves it
 *  atomic               AtomicRequest          none: it is applied at once
 * </pre>
 *
 * Transfers are pooled, so a steady flow allocates nothing.
 */
@NullMarked
package org.fabric.prov.efa.transfer;

import org.jspecify.annotations.NullMarked;
