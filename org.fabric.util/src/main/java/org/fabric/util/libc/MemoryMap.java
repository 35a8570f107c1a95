package org.fabric.util.libc;

import java.io.BufferedReader;
import java.io.FileReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** What the kernel says is mapped in this process. */
public final class MemoryMap {
    /** A process can have a hundred thousand, and its caller is in the middle of a transfer. */
    static final int MAX_MAPPINGS = 4096;

    private MemoryMap() {}

    /** Returns whether a range is known to be writable, private memory with no file behind it, which nothing but an unmapping takes away. */
    public static boolean isAnonymous(long address, long size) {
        // An interrupt would close a channel's reader.
        try (BufferedReader maps = new BufferedReader(new FileReader("/proc/self/maps", StandardCharsets.ISO_8859_1))) {
            return isAnonymous(maps, address, address + size);
        } catch (IOException e) {
            return false;
        }
    }

    /** Reads lines of the form {@code START-END PERMISSIONS OFFSET DEVICE INODE PATH}, which come in the order of their addresses. */
    static boolean isAnonymous(BufferedReader maps, long start, long end) throws IOException {
        long next = start;
        for (int count = 0; next < end; count++) {
            String line = maps.readLine();
            if (line == null || count == MAX_MAPPINGS) {
                return false;
            }
            int dash = line.indexOf('-');
            long mappingEnd = Long.parseUnsignedLong(line, dash + 1, line.indexOf(' '), 16);
            if (Long.compareUnsigned(mappingEnd, next) > 0) {
                String[] fields = line.split(" ", 6);
                if (Long.compareUnsigned(Long.parseUnsignedLong(line, 0, dash, 16), next) > 0
                        || !fields[1].matches("rw.p")
                        || !fields[3].equals("00:00")
                        || !fields[4].equals("0")) {
                    return false;
                }
                next = mappingEnd;
            }
        }
        return true;
    }
}
