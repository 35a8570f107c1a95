package org.fabric.group.transport;

/**
 * What joining has found out about a job.
 *
 * @param injectSize the most bytes that the endpoints of all ranks can inject
 * @param inSharedMemory whether all ranks talk through shared memory
 * @param crowded whether the cores that this rank may use are fewer than the ranks that share them
 */
public record Conditions(int injectSize, boolean inSharedMemory, boolean crowded) {}
