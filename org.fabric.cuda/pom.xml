<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>org.fabric</groupId>
    <artifactId>org.fabric.parent</artifactId>
    <version>1.0.0-SNAPSHOT</version>
  </parent>

  <artifactId>org.fabric.cuda</artifactId>
  <description>Device memory on NVIDIA GPUs, through the CUDA driver.</description>

  <dependencies>
    <dependency>
      <groupId>org.fabric</groupId>
      <artifactId>org.fabric.api</artifactId>
    </dependency>
    <dependency>
      <groupId>org.fabric</groupId>
      <artifactId>org.fabric.util</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
    </dependency>
  </dependencies>
</project>
