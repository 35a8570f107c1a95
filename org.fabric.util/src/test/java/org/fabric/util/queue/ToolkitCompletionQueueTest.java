package org.fabric.util.queue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.Settings;
import org.fabric.api.Threading;
import org.fabric.util.lifecycle.Resource;
import org.fabric.util.progress.Clock;
import org.fabric.util.progress.Driver;
import org.fabric.util.progress.Engine;
import org.fabric.util.settings.ToolkitSettings;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class ToolkitCompletionQueueTest {
    private final Engine engine = new Engine(Threading.SAFE, ToolkitSettings.from(Settings.system()), Clock.SYSTEM);
    private final ToolkitCompletionQueue queue = new ToolkitCompletionQueue(engine, 1);

    @AfterEach
    void close() {
        engine.close();
    }

    @Test
    void aLaterRefusalDoesNotEraseTheEasingOfAnEarlierOne() throws InterruptedException {
        queue.noteRefusal();
        queue.ease();
        queue.noteRefusal();
        assertThat(queue.await(Completion::throwIfFailed, Duration.ofDays(1))).isZero();
    }

    @Test
    void itClosesAlthoughProgressThrows() {
        new Stuck(engine).dependOn(queue);
        assertThatThrownBy(queue::close).hasMessage("broken");
        assertThatThrownBy(() -> queue.poll(Completion::throwIfFailed)).isInstanceOf(ClosedException.class);
    }

    private static final class Stuck extends Resource implements Driver {
        Stuck(Engine engine) {
            super(engine, "stuck endpoint");
            engine.add(this);
        }

        @Override
        public int progress() {
            throw new IllegalStateException("broken");
        }

        @Override
        public long prepareToSleep() {
            return FOREVER;
        }

        @Override
        protected boolean isFlushed() {
            return false;
        }

        @Override
        protected void release(String reason) {
            engine.remove(this);
        }
    }
}
