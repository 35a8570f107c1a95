package org.fabric.prov.shm.bulk;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.fabric.prov.shm.ring.Frame;
import org.fabric.prov.shm.ring.ReplyWriter;
import org.fabric.prov.shm.ring.Violations;

/** The records of one inbound channel's transfers, of which its sender may keep only so many open. */
public final class TransferPool {
    private final Transfers owner;
    private final ReplyWriter replies;
    private final ReplyWriter readReplies;
    private final List<Transfer> all = new ArrayList<>();
    private final ArrayDeque<Transfer> free = new ArrayDeque<>();

    TransferPool(Transfers owner, ReplyWriter replies, ReplyWriter readReplies) {
        this.owner = owner;
        this.replies = replies;
        this.readReplies = readReplies;
    }

    /** Returns the record of an offer, with the fields of its frame. */
    public Transfer take(int id, long senderAddress, int export, long epoch, long length) {
        Violations.unless(id >= 0 && id < Frame.MAX_IDS, "an impossible id", id);
        Transfer transfer = free.pollLast();
        if (transfer == null) {
            Violations.unless(all.size() < Frame.MAX_IDS, "too many open requests", all.size());
            transfer = new Transfer(owner, replies);
            all.add(transfer);
        }
        transfer.stage = Transfer.Stage.ANNOUNCED;
        transfer.id = id;
        transfer.senderAddress = senderAddress;
        transfer.export = export;
        transfer.epoch = epoch;
        transfer.announced = length;
        transfer.status = Frame.OK;
        transfer.triesDevice = false;
        transfer.replies = replies;
        return transfer;
    }

    public Transfer takeRead(int id, boolean intoDevice) {
        Transfer transfer = take(id, 0, Export.NONE, 0, 0);
        transfer.replies = readReplies;
        transfer.triesDevice = intoDevice;
        return transfer;
    }

    public void release(Transfer transfer) {
        transfer.stage = Transfer.Stage.FREE;
        free.addLast(transfer);
    }

    /** Returns every record, free or not. */
    List<Transfer> all() {
        return all;
    }
}
