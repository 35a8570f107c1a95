package org.fabric.util.endpoint.handover;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.util.endpoint.Envelope;
import org.fabric.util.endpoint.Failure;
import org.fabric.util.endpoint.Handover;
import org.fabric.util.endpoint.Operation;
import org.fabric.util.endpoint.Rendezvous;
import org.fabric.util.endpoint.Route;
import org.fabric.util.endpoint.operation.BackPressure;
import org.fabric.util.endpoint.source.SourceState;
import org.fabric.util.endpoint.source.Sources;
import org.fabric.util.endpoint.transmit.PendingTransmits;
import org.fabric.util.endpoint.transmit.Transmit;
import org.jspecify.annotations.Nullable;

/** The {@link Handover} of one source. */
public final class SourceHandover implements Handover {
    private final List<Salvage.Message> salvaged = new ArrayList<>();
    private final List<Transmit> backlog = new ArrayList<>();
    private final SourceState source;
    private final Sources sources;
    private final PendingTransmits transmits;
    private final Resumptions resumptions;
    private final BackPressure backPressure;
    private final Consumer<Failure> failSource;

    public SourceHandover(
            SourceState source,
            Sources sources,
            PendingTransmits transmits,
            Resumptions resumptions,
            BackPressure backPressure,
            Consumer<Failure> failSource) {
        this.source = source;
        this.sources = sources;
        this.transmits = transmits;
        this.resumptions = resumptions;
        this.backPressure = backPressure;
        this.failSource = failSource;
    }

    @Override
    public void suspend(long ticket, long messageLength, Rendezvous announced, @Nullable Operation receive) {
        resumptions.suspend(source, ticket, messageLength, announced, receive);
    }

    @Override
    public void salvage(Envelope envelope, byte[] bytes) {
        salvaged.add(new Salvage.Message(envelope, bytes));
    }

    @Override
    public void awaitSalvaged(long delivered) {
        resumptions.await(source, new Salvage(salvaged, delivered));
    }

    @Override
    public void resume(long ticket, @Nullable Operation send) {
        backlog.add(transmits.proxy(source, ticket, (Transmit) send));
    }

    @Override
    public void resend(Envelope envelope, byte[] bytes) {
        repost(transmits.repeat(source, envelope), bytes);
    }

    @Override
    public void repost(Operation operation, byte[] copied) {
        ((Transmit) operation).reload(copied);
        repost(operation);
    }

    @Override
    public void complete(Operation send) {
        ((Transmit) send).complete();
    }

    @Override
    public void repost(Operation operation) {
        Transmit transmit = (Transmit) operation;
        transmit.rewind();
        backlog.add(transmit);
    }

    @Override
    public void finish() {
        source.leavePeerPath();
        Failure failure = new Failure(
                ErrorCode.NO_BUFFERS,
                "the traffic to " + source + " could not move to another path: that path refused it");
        int posted = 0;
        try {
            Route route = sources.reach(source) ? source.route() : null;
            while (route != null
                    && posted < backlog.size()
                    && backlog.get(posted).postOn(route)) {
                posted++;
                route = source.route();
            }
            if (route != null && posted == backlog.size()) {
                backPressure.ease();
                return;
            }
        } catch (FabricException e) {
            failure = Failure.of(e);
        }
        Failure why = Objects.requireNonNullElse(source.failure(), failure);
        backlog.subList(posted, backlog.size()).forEach(transmit -> transmit.fail(why));
        failSource.accept(why);
    }
}
