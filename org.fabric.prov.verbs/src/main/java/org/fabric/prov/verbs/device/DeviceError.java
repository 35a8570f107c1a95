package org.fabric.prov.verbs.device;

import org.fabric.util.endpoint.Failure;
import org.fabric.util.verbs.WorkStatus;

/**
 * Why the device failed a request.
 *
 * @param number the status as the device gave it, which may be one that {@link WorkStatus} does not know
 */
public record DeviceError(String device, int number, int vendorCode) {
    public WorkStatus status() {
        return WorkStatus.of(number);
    }

    /** Returns whether the request was merely behind another that failed, or on a pair that had stopped. */
    public boolean isFlush() {
        return status() == WorkStatus.FLUSHED;
    }

    /** Returns whether a receive failed in the way that it does when its message is too long. */
    public boolean isOverrun() {
        return status() == WorkStatus.LOCAL_LENGTH || status() == WorkStatus.LOCAL_QUEUE_PAIR;
    }

    /** Explains the failure of an operation, which is named as in "a send of 8 bytes to ...". */
    public Failure explain(String operation) {
        WorkStatus status = status();
        return new Failure(
                status.code(),
                "%s failed on %s with %s, vendor code 0x%x; likely cause: %s"
                        .formatted(
                                operation,
                                device,
                                status.number() == number ? status : "status " + number,
                                vendorCode,
                                status.likelyCause()));
    }
}
