{{/* The labels that select a component. The operator's NetworkPolicies rely on the host's. */}}
{{- define "ax.selector" -}}
app.kubernetes.io/name: ax
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Takes a list of the root and a component. Pods don't get these: a new version of the chart would restart them. */}}
{{- define "ax.labels" -}}
{{ include "ax.selector" (index . 1) }}
{{- with index . 0 }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}
{{- end }}

{{/* The namespaces whose Agents are served, with commas between them. */}}
{{- define "ax.namespaces" -}}
{{ append (.Values.watchNamespaces | default list) .Release.Namespace | uniq | sortAlpha | join "," }}
{{- end }}

{{/* Helm reads a long number in a values file as a float, which toJson writes in full. */}}
{{- define "ax.text" -}}
{{ kindIs "string" . | ternary . (toJson .) }}
{{- end }}

{{- define "ax.imageName" -}}
{{ .repository }}:{{ include "ax.text" .tag }}
{{- end }}

{{- define "ax.image" -}}
image: {{ include "ax.imageName" . | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}

{{/* Settings that every pod has. Takes the chart's root and the user id. */}}
{{- define "ax.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ .uid }}
  runAsGroup: {{ .uid }}
  fsGroup: {{ .uid }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick .root.Values "nodeSelector" "tolerations" "priorityClassName" }}
{{- with $value }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* Puts a component's replicas on different nodes, where there are enough. */}}
{{- define "ax.spread" -}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "ax.selector" . | nindent 8 }}
{{- end }}

{{- define "ax.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* A variable from a Secret. Takes a list of the variable, the Secret and the key. */}}
{{- define "ax.fromSecret" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 }}}
{{- end }}

{{/*
A Role and its binding. Takes the root, the name of a service account, the rules, and either a namespace or, for a
ClusterRole, none. Optionally also a name for the two, and annotations.
*/}}
{{- define "ax.grant" -}}
{{- $kind := .namespace | empty | ternary "ClusterRole" "Role" }}
{{- $name := .name | default .account }}
{{- if not .namespace }}
{{- $name = printf "%s-%s" $name .root.Release.Namespace }}
{{- end }}
{{- $metadata := dict "name" $name }}
{{- range $field, $value := pick . "namespace" "annotations" }}
{{- $_ := set $metadata $field $value }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .account }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}

{{/* A Service, and a policy that opens its one port to the host alone. Takes a component and the port. */}}
{{- define "ax.backend" -}}
apiVersion: v1
kind: Service
metadata:
  name: ax-{{ .component }}
spec:
  selector:
    {{- include "ax.selector" .component | nindent 4 }}
  ports:
    - port: {{ .port }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ax-{{ .component }}
spec:
  podSelector:
    matchLabels:
      {{- include "ax.selector" .component | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "ax.selector" "host" | nindent 14 }}
      ports:
        - port: {{ .port }}
{{- end }}
