package org.fabric.group;

import org.fabric.api.FabricException;
import org.fabric.group.transport.Communicator;
import org.fabric.group.transport.Request;
import org.fabric.group.transport.Tags;
import org.fabric.group.transport.Transfer;

/** Checks the arguments of a group's tagged messages, and describes their transfers. */
final class Messages {
    private final Communicator communicator;

    Messages(Communicator communicator) {
        this.communicator = communicator;
    }

    Transfer send(int rank, int tag, Data data) {
        communicator.members().checkRank(rank);
        long bits = bits(tag);
        return Transfer.from(
                communicator,
                data.elements,
                (request, buffer, offset, length) ->
                        communicator.initiator().send(request, rank, bits, buffer, offset, length));
    }

    Transfer receive(int source, int tag, Data data) {
        int rank = source == Group.ANY_SOURCE
                ? Request.ANY
                : communicator.members().checkRank(source);
        long bits = bits(tag == Group.ANY_TAG ? 0 : tag);
        long ignore = tag == Group.ANY_TAG ? Tags.ANY_TAG : 0;
        return Transfer.into(
                communicator,
                data.writable(),
                (request, buffer, offset, length) ->
                        communicator.initiator().receive(request, rank, bits, ignore, buffer, offset, length));
    }

    Status sendReceive(int rank, Data send, int source, Data receive, int tag) {
        if (send.elements.overlaps(receive.elements)) {
            throw FabricException.invalid("the data to send overlaps the data to receive");
        }
        Transfer outbound = send(rank, tag, send);
        Transfer inbound = receive(source, tag, receive);
        Request request = inbound.start();
        try {
            outbound.run();
        } catch (RuntimeException e) {
            inbound.abandon(request);
            throw e;
        }
        return status(inbound.finish(request), receive);
    }

    static Status status(Request request, Data data) {
        return new Status(
                request.source(), request.tag(), request.length() / data.type().size());
    }

    private static long bits(int tag) {
        if (tag < 0) {
            throw FabricException.invalid("a tag cannot be negative, and this is %d", tag);
        }
        return Tags.MESSAGE | tag;
    }
}
