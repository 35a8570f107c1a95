<?xml version="1.0" encoding="UTF-8"?>
<!-- A repository of the test's own, which copies plugins and libraries from the one that built the checkout. -->
<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
  <localRepository>@LOCAL@</localRepository>
  <mirrors>
    <mirror>
      <id>others</id>
      <mirrorOf>*</mirrorOf>
      <url>@OTHERS@</url>
    </mirror>
  </mirrors>
</settings>
