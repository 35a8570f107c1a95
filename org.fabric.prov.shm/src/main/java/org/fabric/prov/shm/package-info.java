/**
 * The provider for processes on one host.
 *
 * <p>An endpoint listens on a UNIX-domain socket in a private directory. A sender connects and passes a <i>segment</i>
 * of shared memory, whose rings then carry all data; the socket stays as the doorbell and as the sign of life. A socket
 * and its segment are a <i>channel</i>, and the one or two channels between two endpoints are a <i>link</i>. No lock
 * lives in shared memory, so a peer that stalls or dies holds up nobody else.
 *
 * <p>Each package imports only those on its right:
 *
 * <pre>
 *   shm ──▶ protocol ──▶ bulk ──▶ connect ──▶ ring
 * </pre>
 */
@NullMarked
package org.fabric.prov.shm;

import org.jspecify.annotations.NullMarked;
