package org.fabric.nio.shm;

import org.fabric.api.ErrorCode;
import org.fabric.api.FabricException;
import org.fabric.nio.link.Carrier;
import org.fabric.nio.link.Link;
import org.fabric.nio.loop.EventLoop;
import org.jspecify.annotations.Nullable;

/**
 * Makes links in shared memory. Each of the two processes has a {@link BlockPool}, whose name is its address. The server
 * creates each link's {@link Segment}, whose name is the invitation.
 *
 * <p>A process holds the lock of the <i>peer's</i> pool for as long as it may read there. That tells a writer when unread
 * blocks can go, and tells the process that finishes last to free both pools.
 */
public final class SharedCarrier implements Carrier {
    public static final String PROVIDER = "shm";

    private final SharedFiles files;
    private final EventLoop loop;
    private final SharedFile ownFile;
    private final BlockPool pool;
    private @Nullable SharedFile peersFile;
    private int links;
    private boolean closed;

    public SharedCarrier(SharedFiles files, EventLoop loop) {
        this.files = files;
        this.loop = loop;
        ownFile = files.create(BlockPool.SIZE, 0);
        pool = new BlockPool(ownFile);
    }

    @Override
    public String address() {
        return ownFile.path.getName();
    }

    @Override
    public synchronized void connect(String peerAddress) {
        SharedFile attached = files.attach(peerAddress, BlockPool.SIZE);
        if (closed || !attached.tryLock()) {
            attached.close();
            throw new FabricException(ErrorCode.BAD_STATE, "cannot lock the peer's memory");
        }
        peersFile = attached;
    }

    @Override
    public synchronized Link create(Link.Owner owner) {
        SharedFile peers = peersFile();
        long room = SharedFiles.room();
        if (room < SharedFiles.NEEDED_FOR_LINK) {
            throw new FabricException(ErrorCode.NO_SPACE, SharedFiles.shortage(room));
        }
        return link(files.create(Segment.SIZE, Segment.SIZE), peers, SharedLink.SERVER, owner);
    }

    @Override
    public synchronized Link join(String invitation, Link.Owner owner) {
        SharedFile peers = peersFile();
        return link(files.attach(invitation, Segment.SIZE), peers, SharedLink.CLIENT, owner);
    }

    private SharedFile peersFile() {
        if (closed || peersFile == null) {
            throw new FabricException(ErrorCode.BAD_STATE, "the two processes share no memory");
        }
        return peersFile;
    }

    private Link link(SharedFile page, SharedFile peers, int side, Link.Owner owner) {
        page.close();
        links++;
        Segment segment = new Segment(page.bytes);
        RingReader reader = new RingReader(segment, 1 - side, peers.bytes, owner);
        return new SharedLink(page.path, segment, side, reader, new RingWriter(segment, side, pool, owner), this);
    }

    /** Takes back a closed link's blocks once they cannot be read, for which it looks at growing intervals. */
    synchronized void linkClosed(SharedLink link) {
        reclaim(link, 1);
        links--;
        finishIfUnused();
    }

    private synchronized void reclaim(SharedLink link, long delayMillis) {
        if (isFinished()) {
            return;
        }
        if (link.isDelivered() || hasPeerFinished()) {
            link.freeBlocks();
        } else {
            loop.schedule(delayMillis, () -> reclaim(link, Math.min(4 * delayMillis, 2000)));
        }
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            ownFile.path.delete();
            finishIfUnused();
        }
    }

    private boolean isFinished() {
        return closed && links == 0;
    }

    private boolean hasPeerFinished() {
        boolean free = ownFile.tryLock();
        ownFile.unlock();
        return free;
    }

    /** Each process unlocks before it looks, so at least one of them sees that the other has finished. */
    private void finishIfUnused() {
        if (!isFinished()) {
            return;
        }
        if (peersFile != null) {
            peersFile.unlock();
            if (hasPeerFinished()) {
                ownFile.freeFrom(0);
                peersFile.freeFrom(0);
            }
            peersFile.close();
        }
        ownFile.close();
    }
}
