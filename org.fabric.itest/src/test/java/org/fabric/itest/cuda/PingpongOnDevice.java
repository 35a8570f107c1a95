package org.fabric.itest.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.fabric.api.FabricRegistry;
import org.fabric.itest.group.Ranks;
import org.fabric.itest.verbs.Roce;
import org.fabric.shell.pingpong.PingpongTool;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code fi_pingpong -D cuda} on verbs. Both sides run on the class path, since Felix takes long to start in the guest. */
class PingpongOnDevice {
    @RegisterExtension
    final Roce roce = new Roce();

    @ParameterizedTest
    @ValueSource(strings = {"rdm", "msg"})
    void checkedPair(String type) throws Exception {
        Object[] line = ("fi_pingpong -D cuda -c --pair -I 2 --timeout 120 -p verbs -e " + type).split(" ");
        Commands.assertAllSizes(roce.run(CudaSim.on().with(Ranks.java(PingpongOnDevice.class, line))));
    }

    /** Is either side. */
    public static void main(String[] words) {
        PingpongTool tool = new PingpongTool(FabricRegistry.load(), Ranks.java(PingpongOnDevice.class)::words);
        assertThat(tool.execute(List.of(words).subList(1, words.length), System.out, System.err))
                .isZero();
        assertThat(CudaSim.calls("cuMemAlloc")).isGreaterThanOrEqualTo(2);
    }
}
