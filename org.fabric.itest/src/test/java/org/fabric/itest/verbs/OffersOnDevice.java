package org.fabric.itest.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.fabric.api.Address;
import org.fabric.api.Buffer;
import org.fabric.api.Domain;
import org.fabric.api.EndpointType;
import org.fabric.api.Fabric;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.MsgEndpoint;
import org.fabric.itest.faults.Station;
import org.fabric.itest.interop.Command;
import org.fabric.itest.support.Connector;
import org.fabric.itest.support.Entries;
import org.fabric.itest.support.Rig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The offers and the queue pairs against what the device and the C library report. */
class OffersOnDevice {
    @RegisterExtension
    final Roce roce = new Roce();

    /** Returns a number from {@code ibv_devinfo}. */
    static long reported(Roce roce, String name) throws Exception {
        Matcher line = Pattern.compile("\\s" + name + ":\\s+(\\w+)")
                .matcher(roce.run(Command.of(Rig.program("ibv_devinfo"), "-v")));
        assertThat(line.find()).as(name).isTrue();
        return Long.decode(line.group(1));
    }

    @Test
    void entriesAreNamedAsInC() throws Exception {
        String theirs = roce.run(Command.onLibfabric().with(Rig.program("fi_info"), "-p", "verbs"))
                .replaceAll("\\s+version: \\S+", "")
                .replaceAll("\\s+", " ");
        List<Info> ours = Entries.REGISTRY
                .find(Hints.builder().provider("verbs").build())
                .stream()
                .filter(info -> info.provider().equals("verbs"))
                .toList();

        assertThat(ours).extracting(Info::endpointType).contains(EndpointType.MSG, EndpointType.DGRAM);
        for (Info info : ours) {
            assertThat(theirs)
                    .contains("provider: verbs fabric: %s domain: %s type: %s protocol: %s"
                            .formatted(
                                    info.fabricName(),
                                    info.domainName(),
                                    info.endpointType().symbol(),
                                    info.protocol().symbol()));
        }
    }

    @Test
    void limitsAreTheDevicesAndAnEndpointOpensAtThem() throws Exception {
        Station station = roce.open(EndpointType.MSG, "FI_VERBS_TX_SIZE", 1 << 20, "FI_VERBS_RX_SIZE", 1 << 20);
        long depth = Math.min(reported(roce, "max_qp_wr"), reported(roce, "max_cqe") / 2);

        assertThat(station.info.maxMessageSize()).isEqualTo(reported(roce, "max_msg_sz"));
        assertThat(Roce.entry(EndpointType.DGRAM).maxMessageSize()).isEqualTo(reported(roce, "active_mtu"));
        assertThat(List.of(station.info.transmitQueueSize(), station.info.receiveQueueSize()))
                .containsOnly((int) depth);
        assertThat(inlineSize(station)).isGreaterThanOrEqualTo(256);
    }

    @Test
    void inlineSizeCanBeRaisedAsFarAsTheDeviceAllows() {
        assertThat(inlineSize(roce.open(EndpointType.MSG, "FI_VERBS_INLINE_SIZE", 400)))
                .isGreaterThanOrEqualTo(400);
        assertThatThrownBy(() -> inlineSize(roce.open(EndpointType.MSG, "FI_VERBS_INLINE_SIZE", 1024)))
                .hasMessageContaining("1024 bytes inline (FI_VERBS_INLINE_SIZE)");
    }

    @Test
    void settingThatNamesNothingSaysWhatThereIs() {
        assertThat(Roce.entry(EndpointType.MSG, "FI_VERBS_DEVICE_NAME", "mlx, rxe", "FI_VERBS_IFACE", "roce")
                        .domainName())
                .isEqualTo("rxe0");
        assertThatThrownBy(() -> Roce.entry(EndpointType.MSG, "FI_VERBS_DEVICE_NAME", "mlx"))
                .hasMessageContaining("FI_VERBS_DEVICE_NAME='mlx' names none of [rxe0]");
        assertThatThrownBy(() -> Roce.entry(EndpointType.MSG, "FI_VERBS_IFACE", "ib"))
                .hasMessageContaining("FI_VERBS_IFACE='ib' names none of [roce0]");
        assertThatThrownBy(() -> datagramGid("FI_VERBS_GID_IDX", 9))
                .hasMessageContainingAll("FI_VERBS_GID_IDX='9'", "1 (::ffff:c633:6401)");
    }

    @Test
    void datagramsUseTheRoutableGidUnlessToldOtherwise() {
        assertThat(datagramGid()).isEqualTo("00000000000000000000ffffc6336401");
        assertThat(datagramGid("FI_VERBS_GID_IDX", 0)).startsWith("fe80");
    }

    @Test
    void slicesOfAnArenaShareTheirRegistrations() throws Exception {
        Station station = roce.open(EndpointType.MSG);
        Connector connector = Roce.connector(station);
        List<MsgEndpoint> ends = connector.join(connector);
        Buffer arena = station.domain.buffers().allocate(1 << 20);
        for (long at = 0; at < 40 * 2048; at += 2048) {
            long offset = at;
            station.start(context -> ends.get(1).receive(arena, (1 << 19) + offset, 2048, context));
            station.start(context -> ends.get(0).send(arena, offset, 2048, context))
                    .succeeds();
        }
        assertThat(ends.get(0).statistics()).containsEntry("verbs.cache.misses", 2L);
    }

    @Test
    void hintsPlaceTheEntries() {
        Hints.Builder verbs = Hints.builder().provider("verbs");

        assertThat(Entries.REGISTRY.find(
                        verbs.sourceNode(Roce.HOST).sourceService("4000").build()))
                .isNotEmpty()
                .allMatch(
                        info -> info.source().equals(Optional.of(Address.parse("fi_sockaddr_in://198.51.100.1:4000"))));
        assertThatThrownBy(() ->
                        Entries.REGISTRY.select(verbs.sourceNode("127.0.0.1").build()))
                .hasMessageContainingAll("suit none of its ports", Roce.HOST);
    }

    private String datagramGid(Object... settings) {
        Info info = Roce.entry(EndpointType.DGRAM);
        try (Fabric fabric = Roce.with(settings, () -> Entries.REGISTRY.openFabric(info))) {
            Domain domain = fabric.openDomain(info);
            Address address = domain.openDgramEndpoint(info, domain.openAddressVector(), domain.openCompletionQueue(1))
                    .address();
            return HexFormat.of().formatHex(address.bytes(), 0, 16);
        }
    }

    private static long inlineSize(Station station) {
        Connector connector = Roce.connector(station);
        return connector.join(connector).get(0).statistics().get("verbs.inline_size");
    }
}
