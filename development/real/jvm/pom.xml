<!-- Names one artifact, given as properties, so that Maven can copy it and all that it needs at run time. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>trino-rollout</groupId>
  <artifactId>jars</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <!-- Without this, Maven would choose versions that the artifact was never built with. -->
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>${jar.group}</groupId>
        <artifactId>${jar.name}</artifactId>
        <version>${jar.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>${jar.group}</groupId>
      <artifactId>${jar.name}</artifactId>
      <version>${jar.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <configuration>
          <includeScope>runtime</includeScope>
          <outputDirectory>${project.basedir}</outputDirectory>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
