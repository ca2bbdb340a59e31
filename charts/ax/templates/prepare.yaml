# The Secret ax-secrets is made by this Job, not by the chart, so that rendering the chart again changes no
# password, and uninstalling it deletes none. The Job also updates the CRDs. Its rights last only as long as it runs.
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ax-prepare
  annotations: {{ toJson $hook }}
{{ include "ax.grant" (dict "root" . "account" "ax-prepare" "namespace" .Release.Namespace "annotations" $hook "rules" `
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [ax-secrets], verbs: [get, update]}
`) }}
{{- if .Values.crds.upgrade }}
{{ include "ax.grant" (dict "root" . "account" "ax-prepare" "annotations" $hook "rules" `
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [agents.ax.dev, sessions.ax.dev, skillcredentials.ax.dev]
  verbs: [create, patch]
`) }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ax-prepare
  annotations: {{ toJson (merge (dict "helm.sh/hook-weight" "1") $hook) }}
spec:
  template:
    spec:
      serviceAccountName: ax-prepare
      restartPolicy: OnFailure
      {{- include "ax.pod" (dict "root" . "uid" 1000) | nindent 6 }}
      containers:
        - name: prepare
          {{- include "ax.image" .Values.host.image | nindent 10 }}
          {{- include "ax.restricted" . | nindent 10 }}
          command: [ax-operator, prepare{{ if .Values.crds.upgrade }}, --crds{{ end }}]
          resources: {{ toJson .Values.operator.resources }}
