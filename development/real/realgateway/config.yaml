serverConfig:
  node.environment: development
{{- if .Loopback}}
  node.bind-ip: 127.0.0.1
  node.internal-address: 127.0.0.1
{{- end}}
  http-server.log.enabled: false
  log.levels-file: log.properties
{{- if .ServerPEM}}
  http-server.http.enabled: false
  http-server.https.enabled: true
  http-server.https.port: {{.Port}}
  http-server.https.keystore.path: server.pem
  proxy.http-client.trust-store-path: ca.pem
  monitor.http-client.trust-store-path: ca.pem
  proxy.http-client.https.hostname-verification: {{not .AnyName}}
  monitor.http-client.https.hostname-verification: {{not .AnyName}}
{{- else}}
  http-server.http.port: {{.Port}}
{{- end}}
  # A busy machine must not pass for a sick backend.
  monitor.http-client.connect-timeout: 1m
  monitor.http-client.request-timeout: 1m

dataStore:
  jdbcUrl: jdbc:postgresql://{{.Database}}/postgres
  user: {{.DatabaseUser}}
  password: "{{.DatabasePassword}}"
  driver: org.postgresql.Driver

clusterStatsConfiguration:
  monitorType: {{.Monitor}}
backendState:
  username: {{.MonitorUser}}
monitor:
  taskDelay: {{.HealthEvery.Milliseconds}}ms
  queryTimeout: 1m
{{- with .NodeCountMetric}}
  metricMinimumValues:
    {{.}}: 1
{{- end}}
{{- if not .Open}}

authentication:
  defaultType: form
  form:
    selfSignKeyPair:
      privateKey: private.pem
      publicKey: public.pem
presetUsers:
  {{.User}}:
    password: "{{.Password}}"
    privileges: API
authorization:
  admin: (.*)ADMIN(.*)
  user: (.*)USER(.*)
  api: (.*)API(.*)
{{- end}}
