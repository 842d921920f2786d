apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-trino
  labels: {{ include "labels" (list . "coordinator") }}
spec:
  selector: {{ include "selector" (list . "coordinator") }}
  ports:
    - {name: http, port: 8080, targetPort: http}
    {{- if .Values.server.config.https.enabled }}
    - {name: https, port: {{ .Values.server.config.https.port }}, targetPort: https}
    {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-trino-worker
  labels: {{ include "labels" (list . "worker") }}
spec:
  clusterIP: None
  selector: {{ include "selector" (list . "worker") }}
  ports: [{name: http, port: 8080, targetPort: http}]
