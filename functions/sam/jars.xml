<?xml version="1.0" encoding="UTF-8"?>
<!-- Separate jars, because one shaded jar unpacks to 206 of the 250 MB that Lambda allows. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>function</id>
  <formats>
    <format>dir</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>
  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <!-- Without versions, so that an upgraded library replaces the old one. -->
      <outputFileNameMapping>${artifact.groupId}.${artifact.artifactId}.jar</outputFileNameMapping>
      <scope>runtime</scope>
    </dependencySet>
  </dependencySets>
</assembly>
