package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Our {@code fi_pingpong -c} against the C tool on libfabric 2.6, in both roles. */
class CPingpongOnDevice {
    @RegisterExtension
    final Roce roce = new Roce();

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void connected(boolean weServe) throws Exception {
        assertThat(roce.pingpong(weServe, "-p", "verbs", "-e", "msg"))
                .containsExactly("64", "256", "1k", "4k", "64k", "1m");
    }

    /** C takes GID 0 unless it is told otherwise. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void datagrams(boolean weServe) throws Exception {
        roce.set("FI_VERBS_GID_IDX", 1);
        assertThat(roce.pingpong(weServe, "-p", "verbs", "-e", "dgram", "-S", 256))
                .containsExactly("256");
    }
}
