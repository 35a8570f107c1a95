module org.fabric.api {
    exports org.fabric.api;

    uses org.fabric.api.FabricRegistry;
}
