package org.fabric.shell.deploy;

/** What a bundle is for. Bundles start in this order, and stop in reverse. */
enum Role {
    /** It runs nothing when it starts. */
    LIBRARY,
    PROVIDER,
    APPLICATION
}
