package org.fabric.shell.pingpong;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.fabric.api.AddressFormat;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.Info;
import org.fabric.shell.FakeRegistry;
import org.fabric.shell.Outcome;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class PingpongToolTest {
    private static final Info RDM = Info.builder("fake", EndpointType.RDM).build();

    private static Outcome run(FakeRegistry registry, String line) {
        return Outcome.of(new PingpongTool(registry, () -> List.of("true")), line);
    }

    @Test
    void defaultTypeIsDatagramWhereThereIsOne() {
        assertThat(run(new FakeRegistry(RDM), "--pair").err()).contains("FI_EP_RDM");
        Info datagrams = Info.builder("fake", EndpointType.DGRAM).build();
        assertThat(run(new FakeRegistry(RDM, datagrams), "--pair").err()).contains("FI_EP_DGRAM");
    }

    @Test
    void onlyProvidersWithIpAddressesAreToldOfLoopback() {
        FakeRegistry sockets = new FakeRegistry(
                RDM.toBuilder().addressFormat(AddressFormat.SOCKADDR_IN).build());
        run(sockets, "--pair");
        assertThat(sockets.hints.sourceNode()).contains("127.0.0.1");

        FakeRegistry names = new FakeRegistry(RDM);
        run(names, "--pair -s 127.0.0.1");
        assertThat(names.hints.sourceNode()).isEmpty();
    }

    @Test
    void deviceMemoryIsAskedForOnlyByItsOptionWhichThePairedClientGetsToo() {
        FakeRegistry registry = new FakeRegistry(RDM);
        run(registry, "--pair");
        assertThat(registry.hints.caps()).containsExactly(Capability.MSG);
        run(registry, "--pair -D cuda");
        assertThat(registry.hints.caps()).containsExactlyInAnyOrder(Capability.MSG, Capability.HMEM);

        PingpongOptions options = CommandLine.populateCommand(new PingpongOptions(), "-D", "cuda", "-i", "3");
        assertThat(options.clientCommand(RDM, "localhost", 1)).containsSequence("-D", "cuda", "-i", "3");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '#', textBlock = """
            -I -1         # 22 # -I='-1'
            -S lots       # 22 # -S='lots'
            -m rma        # 22 # msg, tagged
            -e rmd        # 22 # did you mean FI_EP_RDM?
            -B 65536      # 22 # -B='65536'
            -P http       # 22 # -P='http'
            --timeout 0   # 22 # --timeout='0'
            -s [::zz]     # 22 # neither an IP address
            -s ::1        # 22 # try -6
            127.0.0.1     # 22 # takes no server
            -D rocm       # 22 # -D='rocm'
            -i 1          # 22 # needs -D
            -D cuda -i x  # 22 # -i='x'
            -e msg        # 61 # no match
            -Z            # 1  # -Z
            """)
    void badInputGetsOneLine(String line, int status, String cause) {
        Outcome outcome = run(new FakeRegistry(RDM), "--pair " + line);
        assertThat(outcome.status()).isEqualTo(status);
        assertThat(outcome.err()).startsWith("fi_pingpong: ").contains(cause).hasLineCount(1);
    }
}
