# The Secret ax-secrets is made by this Job, not by the chart, so that rendering the chart again changes
# no password, and uninstalling it deletes none.
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{ include "ax.account" (dict "root" . "name" "ax-secrets" "annotations" $hook "rules" `
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [ax-secrets], verbs: [get, update]}
`) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ax-secrets
  annotations: {{ toJson (merge (dict "helm.sh/hook-weight" "1") $hook) }}
spec:
  template:
    spec:
      serviceAccountName: ax-secrets
      restartPolicy: OnFailure
      {{- include "ax.pod" (dict "root" . "uid" 1000) | nindent 6 }}
      containers:
        - name: secrets
          {{- include "ax.image" .Values.host.image | nindent 10 }}
          {{- include "ax.restricted" . | nindent 10 }}
          command: [ax-operator, init-secrets]
          resources: {{ toJson .Values.operator.resources }}
