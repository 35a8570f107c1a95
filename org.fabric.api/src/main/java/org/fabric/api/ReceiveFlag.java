package org.fabric.api;

/** An option of one receive; see {@link ReceiveFlags}. */
public enum ReceiveFlag implements Flag {
    /**
     * The buffer takes one message after another, packed without gaps, each with a completion that gives its
     * {@linkplain Completion#offset() offset}. The buffer is {@linkplain Completion#releasesBuffer() released} when
     * less than {@link EndpointOptions#minMultiReceive()} bytes are left, or when the next message does not fit in what
     * is left; that message then goes to the next receive. Only a message larger than the whole buffer is truncated.
     * These completions are reported even under selective completion.
     */
    MULTI_RECV("FI_MULTI_RECV", 16),
    /**
     * Reports success even on an endpoint with {@linkplain EndpointOptions#selectiveCompletion() selective completion}.
     */
    COMPLETION("FI_COMPLETION", 24);

    private final String symbol;
    private final long bit;

    ReceiveFlag(String symbol, int position) {
        this.symbol = symbol;
        this.bit = 1L << position;
    }

    @Override
    public String symbol() {
        return symbol;
    }

    @Override
    public long bit() {
        return bit;
    }
}
