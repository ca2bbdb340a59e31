{{- $env := .Values.host.env | default dict }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ax-host
  labels:
    {{- include "ax.selector" "host" | nindent 4 }}
spec:
  replicas: {{ .Values.host.replicas }}
  selector:
    matchLabels:
      {{- include "ax.selector" "host" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ax.selector" "host" | nindent 8 }}
    spec:
      serviceAccountName: ax-host
      terminationGracePeriodSeconds: {{ add 10 (get $env "AX_DRAIN_SEC" | default 25) }}
      {{- include "ax.pod" (dict "root" . "uid" 1000) | nindent 6 }}
      containers:
        - name: host
          {{- include "ax.image" .Values.host.image | nindent 10 }}
          {{- include "ax.restricted" . | nindent 10 }}
          resources: {{ toJson .Values.host.resources }}
          {{- with .Values.providers.existingSecret }}
          envFrom:
            - secretRef: {name: {{ . | quote }}}
          {{- end }}
          env:
            {{- if not (hasKey $env "AX_ADMIN_TOKEN") }}
            {{- include "ax.fromSecret" (list "AX_ADMIN_TOKEN" "ax-secrets" "admin-token") | nindent 12 }}
            {{- end }}
            - {name: AX_GIT_URL, value: "http://ax-git:8083"}
            {{- include "ax.fromSecret" (list "AX_GIT_TOKEN" "ax-secrets" "git-token") | nindent 12 }}
            {{- if .Values.postgresql.existingSecret }}
            {{- include "ax.fromSecret" (list "AX_DATABASE_URL" .Values.postgresql.existingSecret "url") | nindent 12 }}
            {{- else if not (hasKey $env "AX_DATABASE_URL") }}
            {{- include "ax.fromSecret" (list "POSTGRES_PASSWORD" "ax-secrets" "postgres-password") | nindent 12 }}
            - {name: AX_DATABASE_URL, value: "postgres://ax:$(POSTGRES_PASSWORD)@ax-postgresql:5432/ax"}
            {{- end }}
            {{- if .Values.nats.existingSecret }}
            {{- include "ax.fromSecret" (list "AX_NATS_URL" .Values.nats.existingSecret "url") | nindent 12 }}
            {{- else if not (hasKey $env "AX_NATS_URL") }}
            {{- include "ax.fromSecret" (list "NATS_PASSWORD" "ax-secrets" "nats-password") | nindent 12 }}
            - {name: AX_NATS_URL, value: "nats://ax:$(NATS_PASSWORD)@ax-nats:4222"}
            {{- end }}
            {{- range $name, $value := $env }}
            {{- /* toJson writes a large number in full, where quote would give 1e+06. */}}
            - {name: {{ $name | quote }}, value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: internal, containerPort: 8081}
            - {name: probe, containerPort: 8082}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            # The Service goes on sending requests here for a moment after the pod is told to stop.
            preStop:
              sleep: {seconds: 3}
---
apiVersion: v1
kind: Service
metadata:
  name: ax-host
spec:
  selector:
    {{- include "ax.selector" "host" | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: internal, port: 8081, targetPort: internal}
    - {name: probe, port: 8082, targetPort: probe}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ax-host
spec:
  podSelector:
    matchLabels:
      {{- include "ax.selector" "host" | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    # The probe port must be open to all, or its silence would prove nothing about a sandbox's own policy.
    - ports: [{port: 8080}, {port: 8082}]
    - ports: [{port: 8081}]
      from:
        - podSelector:
            matchExpressions: [{key: ax.dev/agent, operator: Exists}]
---
{{ include "ax.account" (dict "root" . "name" "ax-host" "rules" `
- {apiGroups: [ax.dev], resources: [agents], verbs: [list, watch]}
- {apiGroups: [ax.dev], resources: [sessions], verbs: [get, list, watch, create, patch, delete]}
`) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ax-host-{{ .Release.Namespace }}
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ax-host-{{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ax-host-{{ .Release.Namespace }}}
subjects:
  - {kind: ServiceAccount, name: ax-host, namespace: {{ .Release.Namespace | quote }}}
