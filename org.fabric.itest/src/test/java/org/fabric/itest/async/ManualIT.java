package org.fabric.itest.async;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.fabric.api.AsyncEndpoint;
import org.fabric.api.Message;
import org.fabric.api.Peer;
import org.junit.jupiter.api.Test;

/** Runs the code of docs/futures.md. */
class ManualIT extends EndpointPair {
    @Test
    void aStageAnswersARequest() throws Exception {
        echoOnce(far, toNear);
        assertThat(call(near, toFar, bytes(1)).bytes()).isEqualTo(bytes(1));

        echoOnce(far, toNear);
        near.send(toFar, TAG, bytes(2));
        assertThat(next(near).bytes()).isEqualTo(bytes(2));
    }

    private static void echoOnce(AsyncEndpoint server, Peer client) {
        server.receive(TAG, 4096).thenCompose(request -> server.send(client, TAG, request.bytes()));
    }

    private static Message call(AsyncEndpoint client, Peer server, byte[] request) {
        CompletableFuture<Message> reply = client.receive(TAG, 4096).orTimeout(5, SECONDS);
        client.send(server, TAG, request).join();
        return reply.join();
    }

    private static Message next(AsyncEndpoint endpoint) throws InterruptedException, ExecutionException {
        while (true) {
            try {
                return endpoint.receive(TAG, 4096).get(1, SECONDS);
            } catch (TimeoutException e) {
                System.out.println("still waiting");
            }
        }
    }
}
