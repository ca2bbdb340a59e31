{{/* The labels that select a component. The operator's NetworkPolicies rely on the host's. */}}
{{- define "ax.selector" -}}
app.kubernetes.io/name: ax
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "ax.image" -}}
image: {{ printf "%s:%v" .repository .tag | quote }}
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
{{- include "ax.pullSecrets" .root }}
{{- end }}

{{- define "ax.pullSecrets" -}}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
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

{{/* A service account with a Role. Takes the root, a name, the rules, and optionally annotations. */}}
{{- define "ax.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .name }}
  annotations: {{ toJson (.annotations | default dict) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .name }}
  annotations: {{ toJson (.annotations | default dict) }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .name }}
  annotations: {{ toJson (.annotations | default dict) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .name }}, namespace: {{ .root.Release.Namespace | quote }}}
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
