package org.fabric.api;

import java.io.File;
import java.util.stream.Stream;

/**
 * The network adapter behind an entry, where the registry may choose it or an equal one.
 *
 * @param name the device's name, such as {@code efa_0}
 * @param numaNode the NUMA node that it is attached to, or -1 if that is not known
 * @param group what it has in common with the provider's other devices that would serve as well. Endpoints on the
 *     devices of one group reach the same peers, and each other.
 */
public record Nic(String name, int numaNode, String group) {
    /**
     * Returns false if efa and verbs can find no device, which it tells without loading native code. The kernel has the last
     * word, unless the environment names another sysfs or another libibverbs.
     */
    public static boolean hostMayHaveRdma() {
        String[] devices = new File("/sys/class/infiniband_verbs").list((folder, name) -> name.startsWith("uverbs"));
        return (devices != null && devices.length > 0)
                || System.getenv("SYSFS_PATH") != null
                || Stream.of(System.getenv().getOrDefault("LD_LIBRARY_PATH", "").split(":", -1))
                        .anyMatch(directory -> new File(directory, "libibverbs.so.1").exists());
    }
}
