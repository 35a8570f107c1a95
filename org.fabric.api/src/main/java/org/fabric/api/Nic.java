package org.fabric.api;

/**
 * The network adapter behind an entry, where the registry may choose it or an equal one.
 *
 * @param name the device's name, such as {@code efa_0}
 * @param numaNode the NUMA node that it is attached to, or -1 if that is not known
 * @param group what it has in common with the provider's other devices that would serve as well. Endpoints on the
 *     devices of one group reach the same peers, and each other.
 */
public record Nic(String name, int numaNode, String group) {}
