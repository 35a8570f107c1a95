package org.fabric.itest.conformance;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Set;
import org.fabric.api.Buffer;
import org.fabric.api.Capability;
import org.fabric.api.Info;
import org.fabric.api.Peer;
import org.fabric.api.RdmEndpoint;
import org.fabric.api.ReceiveFlags;
import org.fabric.api.Span;
import org.fabric.api.TransmitFlags;

/** The two kinds of message, so that one test serves both. */
enum Messaging implements Variant {
    UNTAGGED,
    TAGGED;

    /** Uses all 64 bits. */
    static final long TAG = 0xFEDC_BA98_7654_3211L;

    @Override
    public void adjust(Set<Capability> needs, Info entry) {
        needs.addAll(Set.of(capability(), Capability.SEND, Capability.RECV));
        if (this == TAGGED && needs.remove(Capability.MULTI_RECV)) {
            needs.add(Capability.TAGGED_MULTI_RECV);
        }
        if (this == TAGGED
                && entry.caps().contains(Capability.TAGGED_DIRECTED_RECV)
                && needs.remove(Capability.DIRECTED_RECV)) {
            needs.add(Capability.TAGGED_DIRECTED_RECV);
        }
    }

    /** Returns a kind that the entry has, for a test that only needs some message. */
    static Messaging any(Info info) {
        return info.caps().contains(Capability.MSG) ? UNTAGGED : TAGGED;
    }

    Capability capability() {
        return this == TAGGED ? Capability.TAGGED : Capability.MSG;
    }

    boolean send(RdmEndpoint from, Peer to, Span span, TransmitFlags flags, long data, Object context) {
        return send(from, to, span.buffer(), span.offset(), span.length(), flags, data, context);
    }

    boolean send(
            RdmEndpoint from,
            Peer to,
            Buffer buffer,
            long offset,
            long length,
            TransmitFlags flags,
            long data,
            Object context) {
        return this == TAGGED
                ? from.sendTagged(to, TAG, buffer, offset, length, flags, data, context)
                : from.send(to, buffer, offset, length, flags, data, context);
    }

    boolean send(RdmEndpoint from, Peer to, List<Span> spans, TransmitFlags flags, long data, Object context) {
        return this == TAGGED
                ? from.sendTagged(to, TAG, spans, flags, data, context)
                : from.send(to, spans, flags, data, context);
    }

    boolean inject(RdmEndpoint from, Peer to, Span span) {
        return this == TAGGED
                ? from.injectTagged(to, TAG, span.buffer(), span.offset(), span.length())
                : from.inject(to, span.buffer(), span.offset(), span.length());
    }

    boolean inject(RdmEndpoint from, Peer to, Span span, long data) {
        return this == TAGGED
                ? from.injectTagged(to, TAG, span.buffer(), span.offset(), span.length(), data)
                : from.inject(to, span.buffer(), span.offset(), span.length(), data);
    }

    boolean receive(RdmEndpoint at, Peer source, Span span, ReceiveFlags flags, Object context) {
        return this == TAGGED
                ? at.receiveTagged(source, TAG, 0, span.buffer(), span.offset(), span.length(), flags, context)
                : at.receive(source, span.buffer(), span.offset(), span.length(), flags, context);
    }

    boolean receive(RdmEndpoint at, Peer source, List<Span> spans, ReceiveFlags flags, Object context) {
        return this == TAGGED
                ? at.receiveTagged(source, TAG, 0, spans, flags, context)
                : at.receive(source, spans, flags, context);
    }

    /** Checks that a completion is of this kind of message. */
    void assertMarks(Outcome outcome) {
        assertEquals(this == TAGGED, outcome.isTagged(), outcome::toString);
        if (this == TAGGED) {
            assertEquals(TAG, outcome.tag(), outcome::toString);
        }
    }
}
