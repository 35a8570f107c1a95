<?xml version="1.0" encoding="UTF-8"?>
<features xmlns="http://karaf.apache.org/xmlns/features/v1.6.0" name="org.fabric-${project.version}">
  <feature name="fabric" version="${project.version}" description="Every provider, CUDA, the sockets and the commands">
    <feature>fabric-cuda</feature>
    <feature>fabric-efa</feature>
    <feature>fabric-shm</feature>
    <feature>fabric-tcp</feature>
    <feature>fabric-verbs</feature>
    <feature>fabric-nio</feature>
    <feature>fabric-shell</feature>
  </feature>

  <feature name="fabric-core" version="${project.version}" description="The API, the registry and the providers' toolkit">
    <!-- Installed only if Karaf has no Declarative Services yet. -->
    <bundle dependency="true">mvn:org.apache.felix/org.apache.felix.scr/2.2.12</bundle>
    <bundle dependency="true">mvn:org.osgi/org.osgi.service.component/1.5.1</bundle>
    <bundle dependency="true">mvn:org.osgi/org.osgi.util.function/1.2.0</bundle>
    <bundle dependency="true">mvn:org.osgi/org.osgi.util.promise/1.3.0</bundle>
    <bundle>mvn:org.fabric/org.fabric.api/${project.version}</bundle>
    <bundle>mvn:org.fabric/org.fabric.core/${project.version}</bundle>
    <bundle>mvn:org.fabric/org.fabric.jnr/${project.version}</bundle>
    <bundle>mvn:org.fabric/org.fabric.util/${project.version}</bundle>
  </feature>

  <feature name="fabric-efa" version="${project.version}" description="AWS EFA">
    <feature>fabric-core</feature>
    <bundle>mvn:org.fabric/org.fabric.prov.efa/${project.version}</bundle>
  </feature>

  <feature name="fabric-shm" version="${project.version}" description="Processes on one host">
    <feature>fabric-core</feature>
    <bundle>mvn:org.fabric/org.fabric.prov.shm/${project.version}</bundle>
  </feature>

  <feature name="fabric-tcp" version="${project.version}" description="Any two hosts">
    <feature>fabric-core</feature>
    <bundle>mvn:org.fabric/org.fabric.prov.tcp/${project.version}</bundle>
  </feature>

  <feature name="fabric-verbs" version="${project.version}" description="InfiniBand and RoCE">
    <feature>fabric-core</feature>
    <bundle>mvn:org.fabric/org.fabric.prov.verbs/${project.version}</bundle>
  </feature>

  <feature name="fabric-cuda" version="${project.version}" description="Buffers in the memory of NVIDIA GPUs">
    <feature>fabric-core</feature>
    <bundle>mvn:org.fabric/org.fabric.cuda/${project.version}</bundle>
  </feature>

  <feature name="fabric-nio" version="${project.version}" description="A SelectorProvider whose sockets use the fabric">
    <feature>fabric-core</feature>
    <bundle>mvn:org.fabric/org.fabric.nio/${project.version}</bundle>
  </feature>

  <feature name="fabric-group" version="${project.version}" description="Parallel jobs and collectives">
    <feature>fabric-core</feature>
    <bundle>mvn:org.fabric/org.fabric.group/${project.version}</bundle>
  </feature>

  <feature name="fabric-shell" version="${project.version}" description="fi_info, fi_stat and the other commands">
    <feature>fabric-group</feature>
    <feature>shell</feature>
    <bundle dependency="true">mvn:info.picocli/picocli/${picocli.version}</bundle>
    <bundle>mvn:org.fabric/org.fabric.shell/${project.version}</bundle>
  </feature>
</features>
