package org.fabric.core.async.schedule;

/** An array that the transmits to several peers keep alive together. The {@link MemoryLedger} counts it once. */
public final class SharedCopy {
    public final long bytes;

    /** How many transmits the ledger has charged for it. The lock guards it. */
    int holders;

    public SharedCopy(long bytes) {
        this.bytes = bytes;
    }
}
