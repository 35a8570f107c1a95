package org.fabric.util.endpoint;

/** What a message says about itself. A transport fills one in again for each message. */
public final class Envelope {
    boolean tagged;
    long tag;
    boolean hasData;
    long data;
    long length;

    /** Sets every field. The tag and the data count as 0 where the message has none. */
    public Envelope set(boolean isTagged, long newTag, boolean withData, long newData, long newLength) {
        tagged = isTagged;
        tag = isTagged ? newTag : 0;
        hasData = withData;
        data = withData ? newData : 0;
        length = newLength;
        return this;
    }

    void set(Envelope other) {
        set(other.tagged, other.tag, other.hasData, other.data, other.length);
    }
}
