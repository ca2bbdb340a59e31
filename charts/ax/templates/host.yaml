{{- $env := merge (dict) (.Values.host.env | default dict) (dict "AX_DRAIN_SEC" .Values.host.drainSeconds) }}
{{- $env = merge $env (include "ax.boundary" . | fromJson) }}
{{- $authorities := dig "egress" "caConfigMap" "" .Values.AsMap }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ax-host
  labels:
    {{- include "ax.labels" (list . "host") | nindent 4 }}
spec:
  {{- if not .Values.host.autoscaling.enabled }}
  replicas: {{ .Values.host.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "ax.selector" "host" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ax.selector" "host" | nindent 8 }}
      {{- with .Values.host.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: ax-host
      terminationGracePeriodSeconds: {{ add 10 $env.AX_DRAIN_SEC }}
      {{- include "ax.pod" (dict "root" . "uid" 1000) | nindent 6 }}
      {{- include "ax.spread" "host" | nindent 6 }}
      containers:
        - name: host
          {{- include "ax.image" .Values.host.image | nindent 10 }}
          {{- include "ax.restricted" . | nindent 10 }}
          resources: {{ toJson .Values.host.resources }}
          {{- with .Values.providers.existingSecret }}
          envFrom:
            # The host starts without it, so that each Agent can say that it is missing.
            - secretRef: {name: {{ . | quote }}, optional: true}
          {{- end }}
          env:
            - {name: AX_WATCH_NAMESPACES, value: {{ include "ax.namespaces" . | quote }}}
            {{- with .Values.providers.existingSecret }}
            - {name: AX_PROVIDERS_SECRET, value: {{ . | quote }}}
            - {name: AX_OWN_VARIABLES, value: {{ keys $env | sortAlpha | join "," | quote }}}
            {{- end }}
            {{- if not (hasKey $env "AX_SECRET_KEY") }}
            {{- include "ax.fromSecret" (list "AX_SECRET_KEY" "ax-secrets" "secret-key") | nindent 12 }}
            {{- end }}
            {{- if not (hasKey $env "AX_SECRET_KEY_PREVIOUS") }}
            - name: AX_SECRET_KEY_PREVIOUS
              valueFrom:
                secretKeyRef: {name: ax-secrets, key: secret-key-previous, optional: true}
            {{- end }}
            {{- with dig "oidc" "existingSecret" "" .Values.AsMap }}
            {{- include "ax.fromSecret" (list "AX_OIDC_CLIENT_SECRET" . "client-secret") | nindent 12 }}
            {{- end }}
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
            - {name: {{ $name | quote }}, value: {{ include "ax.text" $value | quote }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: internal, containerPort: 8081}
            - {name: probe, containerPort: 8082}
            - {name: web-proxy, containerPort: 3128}
          {{- if $authorities }}
          volumeMounts:
            - {name: authorities, mountPath: /etc/ax/authorities, readOnly: true}
          {{- end }}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            # The Service goes on sending requests here for a moment after the pod is told to stop.
            preStop:
              sleep: {seconds: 3}
      {{- with $authorities }}
      volumes:
        - {name: authorities, configMap: {name: {{ . | quote }}}}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: ax-host
  labels:
    {{- include "ax.labels" (list . "host") | nindent 4 }}
spec:
  selector:
    {{- include "ax.selector" "host" | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: internal, port: 8081, targetPort: internal}
    - {name: probe, port: 8082, targetPort: probe}
    - {name: web-proxy, port: 3128, targetPort: web-proxy}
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
    - ports: [{port: 8081}, {port: 3128}]
      from:
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: {{ include "ax.namespaces" . | splitList "," | toJson }}
          podSelector:
            matchExpressions: [{key: ax.dev/agent, operator: Exists}]
