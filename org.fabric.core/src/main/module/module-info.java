module org.fabric.core {
    requires java.management;
    requires org.fabric.api;
    requires org.slf4j;

    // JMX calls the MBean by reflection.
    opens org.fabric.core;

    uses org.fabric.api.DeviceRuntime;
    uses org.fabric.api.FabricProvider;

    provides org.fabric.api.FabricRegistry with org.fabric.core.ClassPathRegistry;
}
