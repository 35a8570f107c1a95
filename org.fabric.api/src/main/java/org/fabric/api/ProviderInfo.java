package org.fabric.api;

/**
 * A provider that the registry knows, whether or not it offers anything.
 *
 * @param name its name in lower case, such as {@code shm}
 * @param version its version as {@code major.minor}
 * @param ranking the ranking in force; higher is better
 */
public record ProviderInfo(String name, String version, int ranking) {}
