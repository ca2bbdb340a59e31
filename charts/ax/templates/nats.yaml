{{- if not .Values.nats.existingSecret }}
# It stores nothing: what must not be lost is in PostgreSQL.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ax-nats
  labels:
    {{- include "ax.labels" (list . "nats") | nindent 4 }}
spec:
  # Two servers that don't know of each other would split the replicas.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "ax.selector" "nats" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ax.selector" "nats" | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "ax.pod" (dict "root" . "uid" 1000) | nindent 6 }}
      containers:
        - name: nats
          {{- include "ax.image" .Values.nats.image | nindent 10 }}
          {{- include "ax.restricted" . | nindent 10 }}
          args: [--config, /etc/ax/nats.conf]
          resources: {{ toJson .Values.nats.resources }}
          env:
            {{- include "ax.fromSecret" (list "NATS_PASSWORD" "ax-secrets" "nats-password") | nindent 12 }}
          startupProbe:
            tcpSocket: {port: 4222}
            periodSeconds: 1
            failureThreshold: 60
          volumeMounts:
            - {name: config, mountPath: /etc/ax, readOnly: true}
      volumes:
        - {name: config, configMap: {name: ax-nats}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ax-nats
data:
  nats.conf: |
    port: 4222
    authorization: {user: ax, password: $NATS_PASSWORD}
---
{{ include "ax.backend" (dict "component" "nats" "port" 4222) }}
{{- end }}
