package org.fabric.shell.bench;

/** The two tests. A round is a burst from the leader and one reply from the follower. */
enum Workload {
    /** One message each way. Its figure is half a round trip. */
    LATENCY("lat", "ns"),
    /** A window of messages, and a stamp in reply. Its figure is in millions of bytes a second. */
    BANDWIDTH("bw", "MB/s");

    final String label;
    final String unit;

    Workload(String label, String unit) {
        this.label = label;
        this.unit = unit;
    }

    int burst() {
        return this == LATENCY ? 1 : Flow.WINDOW;
    }

    int replySize(int size) {
        return this == LATENCY ? size : Flow.STAMP_SIZE;
    }

    double figure(int size, double nanosPerRound) {
        return this == LATENCY ? nanosPerRound / 2 : 1e3 * burst() * size / nanosPerRound;
    }
}
