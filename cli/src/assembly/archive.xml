<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>archive</id>
  <formats>
    <format>zip</format>
  </formats>
  <files>
    <file>
      <source>${project.basedir}/../tenon</source>
      <fileMode>0755</fileMode>
    </file>
  </files>
  <!-- Laid out as in a checkout, so that SAM, Terraform and the lab find the templates and the functions' package. -->
  <fileSets>
    <fileSet>
      <directory>${project.basedir}/..</directory>
      <outputDirectory>.</outputDirectory>
      <includes>
        <include>README.md</include>
        <include>CHANGELOG.md</include>
        <include>CONTRIBUTING.md</include>
        <include>NOTICE</include>
        <include>template.yaml</include>
        <include>docs/**</include>
        <include>examples/**</include>
        <include>functions/target/function/**</include>
        <include>functions/sam/Makefile</include>
        <include>grafana/*.json</include>
        <include>infra/src/main/resources/sh/tenon/infra/stack/cluster.yaml</include>
        <include>terraform/*.tf</include>
      </includes>
    </fileSet>
  </fileSets>
  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
    </dependencySet>
  </dependencySets>
</assembly>
