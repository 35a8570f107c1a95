package org.fabric.util.queue;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.ref.WeakReference;
import java.lang.reflect.Proxy;
import java.time.Duration;
import org.fabric.api.ClosedException;
import org.fabric.api.Completion;
import org.fabric.api.Endpoint;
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
    private final ToolkitCompletionQueue queue = new ToolkitCompletionQueue(engine, 1, new UnreadEvents());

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
    void itLetsGoOfAClosedEndpointOnceItsCompletionsHaveBeenRead() {
        WeakReference<Endpoint> endpoint = appendOfNewEndpoint();
        queue.forgetProducers();
        assertThat(queue.poll(completion ->
                        assertThat(endpoint.refersTo(completion.endpoint())).isTrue()))
                .isOne();

        System.gc();
        assertThat(endpoint.refersTo(null)).isTrue();
    }

    @Test
    void aCompletionStaysAsItIsWhileItsHandlerPollsForManyOthers() {
        append(-1);
        queue.poll(outer -> {
            for (int i = 0; i < 100; i++) {
                long tag = append(i);
                assertThat(queue.poll(inner -> assertThat(inner.tag()).isEqualTo(tag)))
                        .isOne();
            }
            assertThat(outer.tag()).isEqualTo(-1);
        });
    }

    @Test
    void itClosesAlthoughProgressThrows() {
        new Stuck(engine).dependOn(queue);
        assertThatThrownBy(queue::close).hasMessage("broken");
        assertThatThrownBy(() -> queue.poll(Completion::throwIfFailed)).isInstanceOf(ClosedException.class);
    }

    private long append(long tag) {
        queue.append().message(true, tag, false, 0);
        return tag;
    }

    private WeakReference<Endpoint> appendOfNewEndpoint() {
        Endpoint endpoint = (Endpoint) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Endpoint.class}, (proxy, method, arguments) -> null);
        queue.append().operation(Completion.Kind.SEND, endpoint, null, null);
        return new WeakReference<>(endpoint);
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
