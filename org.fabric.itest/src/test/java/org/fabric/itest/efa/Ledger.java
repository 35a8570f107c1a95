package org.fabric.itest.efa;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** What this process holds on its emulated devices, by the devices' own account. */
final class Ledger {
    static final String VARIABLE = "EFA_SIM_LEDGER";

    private Ledger() {}

    static List<Item> held() throws IOException {
        List<Item> held = new ArrayList<>();
        for (String line : Files.readAllLines(Path.of(System.getenv(VARIABLE)))) {
            String[] words = line.substring(1).split(" ", -1);
            Item item = new Item(words[0], Long.parseLong(words[1]), Long.parseLong(words[2]));
            if (line.startsWith("+")) {
                held.add(item);
            } else {
                assertThat(held.remove(item))
                        .as("%s existed when it was destroyed", item)
                        .isTrue();
            }
        }
        return held;
    }

    /** Returns the registrations that cover any of a range of addresses. */
    static List<Item> registrationsIn(long address, long length) throws IOException {
        return held().stream()
                .filter(item -> item.kind.equals("mr"))
                .filter(item -> item.address < address + length && address < item.address + item.length)
                .toList();
    }

    record Item(String kind, long address, long length) {}
}
