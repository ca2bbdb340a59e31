{{- if not .Values.postgresql.existingSecret }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ax-postgresql
  labels:
    {{- include "ax.labels" (list . "postgresql") | nindent 4 }}
spec:
  serviceName: ax-postgresql
  selector:
    matchLabels:
      {{- include "ax.selector" "postgresql" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ax.selector" "postgresql" | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "ax.pod" (dict "root" . "uid" 999) | nindent 6 }}
      containers:
        - name: postgresql
          {{- include "ax.image" .Values.postgresql.image | nindent 10 }}
          {{- include "ax.restricted" . | nindent 10 }}
          resources: {{ toJson .Values.postgresql.resources }}
          env:
            - {name: POSTGRES_USER, value: ax}
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
            {{- include "ax.fromSecret" (list "POSTGRES_PASSWORD" "ax-secrets" "postgres-password") | nindent 12 }}
          # The port opens only once the database has been made.
          startupProbe:
            exec: {command: [pg_isready, --host, 127.0.0.1, --username, ax]}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 600
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: sockets, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: sockets, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.postgresql.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.postgresql.storage }}}
---
{{ include "ax.backend" (dict "component" "postgresql" "port" 5432) }}
{{- end }}
