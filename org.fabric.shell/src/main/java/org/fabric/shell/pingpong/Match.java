package org.fabric.shell.pingpong;

import java.util.List;
import org.fabric.shell.pair.ControlChannel;
import org.fabric.shell.tool.DeviceOptions;

/** What both sides must agree on, where this one keeps its data, and the playing once they have met. The client sends first. */
record Match(Sizes sizes, int iterations, boolean checked, boolean warmUp, DeviceOptions memory) {
    void play(Link link, ControlChannel control, boolean client, ResultTable table) throws InterruptedException {
        List<Integer> possible = sizes.upTo(link.info().maxMessageSize());
        int largest = possible.stream().reduce(0, Math::max);
        try (Messenger messenger = new Messenger(link, control, largest, checked, memory)) {
            Rounds rounds = new Rounds(control, client, messenger::progress);
            messenger.listen();
            WarmUp.Trips trips = (size, count) -> time(messenger, client, size, count);
            boolean warms = warmUp && iterations > 0;
            if (warms) {
                new WarmUp(control, trips, messenger::progress).run(possible);
            }
            for (int size : possible) {
                rounds.begin();
                if (warms) {
                    WarmUp.leadIn(trips, size);
                }
                long elapsed = trips.time(size, iterations);
                rounds.end(iterations);
                table.add(size, iterations, elapsed);
            }
            messenger.finish();
        }
    }

    private static long time(Messenger messenger, boolean client, int size, int count) throws InterruptedException {
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            roundTrip(messenger, client, size);
        }
        return System.nanoTime() - start;
    }

    private static void roundTrip(Messenger messenger, boolean client, int size) throws InterruptedException {
        if (client) {
            messenger.send(size);
            messenger.receive(size);
        } else {
            messenger.receive(size);
            messenger.send(size);
        }
    }
}
