package org.fabric.util.inet;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.fabric.util.libc.Rtnetlink.Device;
import org.fabric.util.libc.Rtnetlink.DeviceAddress;
import org.fabric.util.libc.Rtnetlink.Route;
import org.junit.jupiter.api.Test;

/** Hosts that a network namespace cannot imitate. {@code InterfaceChoiceIT} has those that it can. */
class InterfaceRankingTest {
    private final Map<Integer, Device> devices = new HashMap<>();
    private final List<DeviceAddress> addresses = new ArrayList<>();

    @Test
    void bridgeWithAnUplinkIsANetworkAndOneOfGuestsIsNot() {
        device(1, "pods", "bridge", 0, "10.88.0.1", 16);
        device(2, "tap0", "tun", 1, "fe80::2", 64);
        device(3, "br0", "bridge", 0, "192.0.2.1", 24);
        device(4, "eno1", "", 3, "fe80::4", 64);
        assertThat(ranked(new Route(true, false, 0, 1, host("10.88.0.9"), new byte[0])))
                .containsExactly("br0 NETWORK", "pods GUEST_BRIDGE", "tap0 HOST_ONLY", "eno1 HOST_ONLY");
    }

    @Test
    void dummyDeviceLeadsNowhereEvenWithADefaultRoute() {
        device(1, "vip", "dummy", 0, "203.0.113.254", 24);
        device(2, "eno1", "", 0, "192.0.2.1", 24);
        assertThat(ranked(new Route(true, true, 0, 1, host("203.0.113.1"), new byte[0])))
                .containsExactly("eno1 NETWORK", "vip HOST_ONLY");
    }

    @Test
    void addressOrRouteOfADeviceThatHasVanishedIsIgnored() {
        device(1, "eno1", "", 0, "192.0.2.1", 24);
        addresses.add(new DeviceAddress(9, host("198.51.100.1"), 24, 0));
        assertThat(ranked(new Route(true, true, 0, 9, host("198.51.100.2"), new byte[0])))
                .containsExactly("eno1 NETWORK");
    }

    private void device(int index, String name, String kind, int master, String address, int prefix) {
        devices.put(index, new Device(index, name, kind, true, master));
        addresses.add(new DeviceAddress(index, host(address), prefix, 0));
    }

    private List<String> ranked(Route route) {
        InterfaceRanking ranking = new InterfaceRanking(devices, addresses);
        ranking.add(route);
        return ranking.ranked().stream().map(on -> on.name() + " " + on.reach()).toList();
    }

    private static byte[] host(String text) {
        return SocketAddresses.host(SocketAddresses.resolve(text, 0).get(0));
    }
}
