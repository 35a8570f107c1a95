package org.fabric.examples.provider;

import aQute.bnd.annotation.Resolution;
import aQute.bnd.annotation.spi.ServiceProvider;
import java.util.EnumSet;
import java.util.List;
import java.util.function.Function;
import org.fabric.api.AddressFormat;
import org.fabric.api.Capability;
import org.fabric.api.EndpointType;
import org.fabric.api.FabricProvider;
import org.fabric.api.Hints;
import org.fabric.api.Info;
import org.fabric.api.Offers;
import org.fabric.api.Ordering;
import org.fabric.api.Setting;
import org.fabric.api.Settings;
import org.fabric.util.domain.Device;
import org.fabric.util.domain.ToolkitProvider;
import org.fabric.util.settings.ToolkitSettings;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;

/** The provider {@code loop}: small messages between the endpoints of one domain. */
@Component(service = FabricProvider.class, immediate = true, property = FabricProvider.NAME_PROPERTY + "=loop")
@ServiceProvider(value = FabricProvider.class, resolution = Resolution.OPTIONAL)
public final class LoopProvider extends ToolkitProvider {
    static final int MAX_MESSAGE = 4096;

    /** It has neither {@code LOCAL_COMM} nor {@code REMOTE_COMM}, since it reaches no other domain. */
    static final Info OFFER = Info.builder("loop", EndpointType.RDM)
            .addressFormat(AddressFormat.STRING)
            .caps(EnumSet.of(Capability.MSG, Capability.TAGGED, Capability.SEND, Capability.RECV))
            .orderings(EnumSet.of(Ordering.SEND_AFTER_SEND))
            .maxMessageSize(MAX_MESSAGE)
            .injectSize(MAX_MESSAGE)
            .transmitQueueSize(1024)
            .receiveQueueSize(1024)
            .spanLimit(4)
            .remoteDataSize(Long.BYTES)
            .build();

    public LoopProvider() {}

    @Override
    public String name() {
        return OFFER.provider();
    }

    @Override
    public List<Setting<?>> settings() {
        return ToolkitSettings.declaredWith();
    }

    @Override
    public Offers offers(Hints hints, Settings settings) {
        return Offers.of(List.of(OFFER));
    }

    @Override
    protected Function<Info, Device> devices(Settings settings) {
        return info -> new LoopDevice();
    }

    @Deactivate
    void deactivate() {
        stop();
    }
}
