package org.fabric.shell.bench;

/**
 * One measured spell, in nanoseconds.
 *
 * @param round the mean of a round
 * @param crossingBefore what a {@link CacheLine} took just before, if it was probed
 * @param crossingAfter the same just after
 */
record Sample(double round, double crossingBefore, double crossingAfter) {}
