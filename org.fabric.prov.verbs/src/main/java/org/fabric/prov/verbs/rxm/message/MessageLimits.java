package org.fabric.prov.verbs.rxm.message;

/**
 * What decides the protocol of a message that does not fit one packet.
 *
 * @param segmentedBytes the longest message that is sent in segments, ahead of its receive
 * @param maxRequestBytes the most bytes that the device moves in one request
 * @param servesReads whether this endpoint's queue pairs let a peer read at all
 */
public record MessageLimits(long segmentedBytes, int maxRequestBytes, boolean servesReads) {}
