package org.fabric.util.endpoint;

/** The part of a transport that holds an operation beyond the call that started it. */
public interface Carrier {
    /** Never touches the operation's memory again, lets no peer do so, and fails the operation. */
    void abandon(Failure why);
}
