/**
 * The CUDA bundle, and the commands and collectives on device memory. Classes named {@code *OnGpu} need a JVM that has a
 * driver, real or emulated, and those named {@code *OnEmulator} need {@code rigs/cuda-sim}. {@code CudaIT} runs both.
 * Those named {@code *OnHardware} need a real GPU, where {@code rigs/gpu/kit} runs them.
 */
package org.fabric.itest.cuda;
