package org.fabric.api;

/** The settings that concern bundles which do not import each other. Code above the API reads them from here. */
public final class CommonSettings {
    /** How long a wait polls before it sleeps. */
    public static final Setting<Integer> WAIT_SPIN_MICROS = Setting.integer(
            "FI_WAIT_SPIN_US",
            100,
            0,
            Integer.MAX_VALUE,
            "Microseconds without traffic after which a wait stops polling and sleeps.");

    /** Where the processes of a host find each other. */
    public static final Setting<String> SHM_DIRECTORY = Setting.text(
            "FI_SHM_DIR",
            "/tmp/fabric-shm-%u",
            "Directory in which shm endpoints find each other; %u stands for the user id. It must be private to the user.");

    /** What a socket sends on TCP while it moves. The registry declares it, as the sockets' bundle is no provider. */
    public static final Setting<Long> NIO_TCP_ALLOWANCE = Setting.size(
            "FI_NIO_TCP_ALLOWANCE",
            64 << 10,
            0,
            1L << 40,
            "Bytes that a socket of org.fabric.nio sends on TCP before it waits for the fabric");

    private CommonSettings() {}
}
