package org.fabric.util.endpoint;

/** What a message says about itself. A transport fills one in again for each message. */
public final class Envelope {
    private boolean tagged;
    private long tag;
    private boolean hasData;
    private long data;
    private long length;

    /** Sets every field. The tag and the data count as 0 where the message has none. */
    public Envelope set(boolean isTagged, long newTag, boolean withData, long newData, long newLength) {
        tagged = isTagged;
        tag = isTagged ? newTag : 0;
        hasData = withData;
        data = withData ? newData : 0;
        length = newLength;
        return this;
    }

    /** Becomes a copy of another. */
    public Envelope set(Envelope other) {
        return set(other.tagged, other.tag, other.hasData, other.data, other.length);
    }

    public boolean isTagged() {
        return tagged;
    }

    public long tag() {
        return tag;
    }

    public boolean hasData() {
        return hasData;
    }

    public long data() {
        return data;
    }

    public long length() {
        return length;
    }
}
