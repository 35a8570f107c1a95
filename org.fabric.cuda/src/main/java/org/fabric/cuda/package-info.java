/** Device memory on NVIDIA GPUs. It binds the driver API in {@code libcuda.so.1}, and nothing else of CUDA. */
@NullMarked
package org.fabric.cuda;

import org.jspecify.annotations.NullMarked;
