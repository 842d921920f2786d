apiVersion: batch/v1
kind: Job
metadata:
  # Argo CD adds only the commit and the second, so the release, which is named after the Application, must be in it.
  # With a fixed name, it would take the last sync's failed Job for the next one's.
  generateName: {{ trunc 28 .Release.Name | replace "." "-" }}-{{ sha256sum .Release.Name | trunc 6 }}-
  namespace: {{ .Values.namespace | default .Release.Namespace | quote }}
  annotations:
    # Not PostSync: that begins only once every set is Healthy, which after a bad release none ever is.
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation,HookSucceeded
spec:
  backoffLimit: 0
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: trino-rollout-wait
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wait
          image: {{ required "set image to that of the daemon" .Values.image | quote }}
          # --quiet-for covers the rest of the sync, and an operator that has yet to write the sets.
          args: [wait, "--application-of=$(JOB)", --until-gate, --quiet-for=30s, {{ print "--timeout=" .Values.timeout | quote }}]
          env:
            - name: JOB
              valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
