<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>org.fabric</groupId>
    <artifactId>org.fabric.parent</artifactId>
    <version>1.0.0-SNAPSHOT</version>
  </parent>

  <artifactId>org.fabric.stress</artifactId>
  <description>jcstress tests of the code that depends on the order of loads and stores.</description>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <test.timeout.seconds>300</test.timeout.seconds>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.fabric</groupId>
      <artifactId>org.fabric.conformance</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.fabric</groupId>
      <artifactId>org.fabric.prov.shm</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.fabric</groupId>
      <artifactId>org.fabric.util</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jcstress</groupId>
      <artifactId>jcstress-core</artifactId>
      <version>0.16</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>biz.aQute.bnd</groupId>
        <artifactId>bnd-maven-plugin</artifactId>
        <configuration>
          <skip>true</skip>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <!-- jcstress generates a harness for each test, which is not ours to lint. -->
            <id>default-testCompile</id>
            <configuration>
              <proc combine.self="override"/>
              <annotationProcessors>
                <annotationProcessor>org.openjdk.jcstress.infra.processors.JCStressTestProcessor</annotationProcessor>
              </annotationProcessors>
              <compilerArgs combine.self="override"/>
              <failOnWarning>false</failOnWarning>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>soak</id>
      <properties>
        <fabric.soak>true</fabric.soak>
        <test.timeout.seconds>7200</test.timeout.seconds>
        <test.jvm.timeout.seconds>7500</test.jvm.timeout.seconds>
      </properties>
    </profile>
  </profiles>
</project>
