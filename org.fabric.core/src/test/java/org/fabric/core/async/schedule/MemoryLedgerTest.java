package org.fabric.core.async.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.fabric.core.async.schedule.MemoryLedger.PATIENCE_NANOS;

import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import org.fabric.api.Peer;
import org.junit.jupiter.api.Test;

class MemoryLedgerTest {
    private final List<Runnable> timers = new ArrayList<>();
    private final List<String> evicted = new ArrayList<>();
    private long now;
    private int reliefs;
    private final MemoryLedger ledger = new MemoryLedger(
            new ReentrantLock(),
            100,
            () -> now,
            timers::add,
            (peer, reason) -> evicted.add(peer.toString()),
            () -> reliefs++);

    @Test
    void stagesWaitWhileTheBudgetIsSpent() {
        MemoryLedger.Account account = open("a");
        account.addUnsent(99);
        assertThat(ledger.admitsStage()).isTrue();
        account.addUnsent(1);
        assertThat(ledger.admitsStage()).isFalse();
        assertThat(ledger.admitsRequest()).isTrue();
        account.addUnsent(99);
        assertThat(ledger.admitsUnsent()).isTrue();
        account.addUnsent(1);
        assertThat(ledger.admitsUnsent()).isFalse();
        account.addUnsent(-100);
        account.addUnsent(-1);
        assertThat(reliefs).isOne();
        assertThat(ledger.admitsStage()).isTrue();
    }

    @Test
    void onlyAsManyStalledPeersGoAsOthersNeed() {
        open("small").addUnsent(30);
        open("large").addUnsent(60);
        MemoryLedger.Account moving = open("moving");
        moving.addUnsent(65);
        now += PATIENCE_NANOS - 1;
        moving.noteProgress(32);
        ledger.admitsStage();
        fireTimers();
        assertThat(evicted).isEmpty();
        now++;
        fireTimers();
        assertThat(evicted).containsExactly("large");
    }

    @Test
    void aSharedCopyCountsOnceUntilItsLastPeerLetsGo() {
        SharedCopy copy = new SharedCopy(60);
        List<MemoryLedger.Account> accounts = List.of(open("a"), open("b"), open("c"));
        accounts.forEach(account -> account.addShared(copy));
        assertThat(ledger.admitsStage()).isTrue();

        open("other").addUnsent(40);
        for (MemoryLedger.Account account : accounts) {
            assertThat(ledger.admitsStage()).isFalse();
            account.refundShared(copy);
        }
        assertThat(ledger.admitsStage()).isTrue();
    }

    @Test
    void allStalledPeersOfASharedCopyGoTogether() {
        SharedCopy copy = new SharedCopy(100);
        open("a").addShared(copy);
        open("b").addShared(copy);
        now += PATIENCE_NANOS;
        ledger.admitsStage();
        fireTimers();
        assertThat(evicted).containsExactly("a", "b");
    }

    @Test
    void aTrickleIsNoProgress() {
        MemoryLedger.Account slow = open("slow");
        slow.addUnsent(100);
        for (int i = 0; i < 3; i++) {
            now += PATIENCE_NANOS / 3;
            slow.noteProgress(16);
        }
        ledger.admitsStage();
        fireTimers();
        assertThat(evicted).containsExactly("slow");
    }

    @Test
    void nobodyGoesWhileNobodyWaits() {
        open("stalled").addUnsent(1000);
        now += PATIENCE_NANOS;
        fireTimers();
        assertThat(evicted).isEmpty();
    }

    @Test
    void aSlowHandlerIsNotItsClientsFault() {
        open("handled").addHeld(200);
        MemoryLedger.Account silent = open("silent");
        silent.addHeld(10);
        silent.addAwaited(1);
        now += PATIENCE_NANOS;
        assertThat(ledger.admitsRequest()).isFalse();
        fireTimers();
        assertThat(evicted).containsExactly("silent");
    }

    private void fireTimers() {
        List<Runnable> due = List.copyOf(timers);
        timers.clear();
        due.forEach(Runnable::run);
    }

    private MemoryLedger.Account open(String name) {
        return ledger.open((Peer) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Peer.class}, (proxy, method, arguments) -> name));
    }
}
