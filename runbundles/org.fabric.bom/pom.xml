<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- It has no parent, whose choice of JUnit and SLF4J would otherwise be imposed on every importer. -->
  <groupId>org.fabric</groupId>
  <artifactId>org.fabric.bom</artifactId>
  <version>1.0.0-SNAPSHOT</version>
  <packaging>pom</packaging>
  <description>The versions of the org.fabric bundles, for import into dependencyManagement.</description>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.api</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.cuda</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.group</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.jnr</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.nio</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.prov.efa</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.prov.shm</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.prov.tcp</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.prov.verbs</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.shell</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>org.fabric</groupId>
        <artifactId>org.fabric.util</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <!-- Only so that mvn spotless:apply can pass through this module. -->
  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
