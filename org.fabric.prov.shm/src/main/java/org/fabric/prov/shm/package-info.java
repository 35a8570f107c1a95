/**
 * The provider for processes on one host.
 *
 * <p>An endpoint listens on a UNIX-domain socket in the {@link org.fabric.prov.shm.NameDirectory}. A sender connects
 * and passes a {@link org.fabric.prov.shm.Segment} of shared memory, whose rings then carry all data; the socket stays
 * as the {@link org.fabric.prov.shm.Doorbell} and as the sign of life. That pair is a
 * {@link org.fabric.prov.shm.Channel}, and the one or two channels between two endpoints are a
 * {@link org.fabric.prov.shm.Link}. No lock lives in shared memory, and each word of it has one writer but for the
 * doorbells, so a peer that stalls or dies holds up nobody else.
 */
@NullMarked
package org.fabric.prov.shm;

import org.jspecify.annotations.NullMarked;
