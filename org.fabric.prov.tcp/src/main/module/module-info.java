module org.fabric.prov.tcp {
    requires org.fabric.util;
    requires org.slf4j;

    provides org.fabric.api.FabricProvider with org.fabric.prov.tcp.TcpProvider;
}
