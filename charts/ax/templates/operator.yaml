{{- $defaults := dict
  "image" (include "ax.imageName" .Values.agent.image)
  "pullPolicy" .Values.agent.image.pullPolicy
  "imagePullSecrets" (.Values.imagePullSecrets | default list)
  "runtimeClassName" "" "priorityClassName" "" "nodeSelector" dict "tolerations" list
  "resources" dict "sidecarResources" dict
}}
{{- range $field, $value := .Values.sandbox }}
{{- $_ := set $defaults $field $value }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ax-operator
  labels:
    {{- include "ax.labels" (list . "operator") | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels:
      {{- include "ax.selector" "operator" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ax.selector" "operator" | nindent 8 }}
      {{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" "9090" }}
      annotations: {{ toJson (merge (dict) (.Values.operator.podAnnotations | default dict) $scrape) }}
    spec:
      serviceAccountName: ax-operator
      {{- include "ax.pod" (dict "root" . "uid" 1000) | nindent 6 }}
      {{- include "ax.spread" "operator" | nindent 6 }}
      containers:
        - name: operator
          {{- include "ax.image" .Values.host.image | nindent 10 }}
          {{- include "ax.restricted" . | nindent 10 }}
          command: [ax-operator, run]
          resources: {{ toJson .Values.operator.resources }}
          env:
            - {name: AX_POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: AX_WATCH_NAMESPACES, value: {{ include "ax.namespaces" . | quote }}}
            - {name: AX_SANDBOX_DEFAULTS, value: {{ toJson $defaults | quote }}}
          ports:
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: ax-operator
  labels:
    {{- include "ax.labels" (list . "operator") | nindent 4 }}
spec:
  selector:
    {{- include "ax.selector" "operator" | nindent 4 }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
