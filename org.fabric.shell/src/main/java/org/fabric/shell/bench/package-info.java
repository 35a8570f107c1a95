/** {@code fi_bench}, which does the work of {@code ofi_bench.c} in the peer benchmark. */
@NullMarked
package org.fabric.shell.bench;

import org.jspecify.annotations.NullMarked;
