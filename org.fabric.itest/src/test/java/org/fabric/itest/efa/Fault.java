package org.fabric.itest.efa;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import org.fabric.api.Address;
import org.fabric.prov.efa.wire.RawAddress;

/** What can be done to this process's emulated device. The emulator's README says what each does. */
enum Fault {
    BAD_RECEIVES,
    QP_ERROR,
    QP_FATAL,
    DEVICE_FATAL,
    PORT_DOWN,
    PORT_UP;

    static final String VARIABLE = "EFA_SIM_FAULTS";

    /** Returns once it has taken effect. */
    void strike(Address endpoint, int count) throws IOException, InterruptedException {
        long before = struck();
        String name = name().toLowerCase(Locale.ROOT).replace('_', '-');
        Files.writeString(
                Path.of(System.getenv(VARIABLE)),
                name + " " + RawAddress.of(endpoint).queuePair() + " " + count + "\n");
        while (struck() == before) {
            Thread.sleep(1);
        }
    }

    private static long struck() throws IOException {
        return Files.readAllLines(Path.of(System.getenv(Ledger.VARIABLE))).stream()
                .filter(line -> line.startsWith("-fault"))
                .count();
    }
}
