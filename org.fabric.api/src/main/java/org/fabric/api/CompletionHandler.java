package org.fabric.api;

import org.osgi.annotation.versioning.ConsumerType;

/** Reads completions. It runs with no lock held, and may call any part of the API. */
@ConsumerType
@FunctionalInterface
public interface CompletionHandler {
    /** Takes one completion, which is valid only until this method returns. */
    void onCompletion(Completion completion);
}
