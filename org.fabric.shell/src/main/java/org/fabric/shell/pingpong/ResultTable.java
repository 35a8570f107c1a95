package org.fabric.shell.pingpong;

import java.io.PrintStream;
import java.util.Locale;

/** The C tool's table, column for column. */
final class ResultTable {
    private static final String HEADER =
            "bytes   #sent   #ack     total       time     MB/sec    usec/xfer   Mxfers/sec";
    private static final String[] SIZE_UNITS = {"", "k", "m", "g"};
    private static final String[] COUNT_UNITS = {"", "k", "m", "b"};

    private final PrintStream out;
    private boolean started;

    ResultTable(PrintStream out) {
        this.out = out;
    }

    /** Prints the row of one size, all of whose round trips were acknowledged. */
    void add(int size, int roundTrips, long nanos) {
        if (roundTrips == 0) {
            return;
        }
        if (!started) {
            out.println(HEADER);
            started = true;
        }
        long transfers = 2L * roundTrips;
        long bytes = transfers * size;
        double micros = nanos / 1e3;
        out.println(String.format(
                Locale.ROOT,
                "%-8s%-8s=%-8s%-8s%8.2fs%10.2f%11.2f%11.2f",
                size(size),
                count(roundTrips),
                count(roundTrips),
                size(bytes),
                micros / 1e6,
                bytes / micros,
                micros / transfers,
                transfers / micros));
    }

    /** Abbreviates by powers of 1024, rounding down; a single digit gets its tenths, if there are any. */
    static String size(long bytes) {
        int unit = 0;
        while (unit < SIZE_UNITS.length - 1 && bytes >= 1L << (10 * (unit + 1))) {
            unit++;
        }
        long whole = bytes >> (10 * unit);
        long tenths = whole < 10 ? ((bytes * 10) >> (10 * unit)) % 10 : 0;
        return whole + (tenths == 0 ? "" : "." + tenths) + SIZE_UNITS[unit];
    }

    /** Abbreviates by powers of 1000, rounding down. */
    static String count(int count) {
        int unit = 0;
        int whole = count;
        for (; whole >= 1000; whole /= 1000) {
            unit++;
        }
        return whole + COUNT_UNITS[unit];
    }
}
