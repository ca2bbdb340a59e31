apiVersion: apps/v1
kind: Deployment
metadata:
  name: ax-operator
  labels:
    {{- include "ax.selector" "operator" | nindent 4 }}
spec:
  # Two at once would both fill the pools.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "ax.selector" "operator" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ax.selector" "operator" | nindent 8 }}
    spec:
      serviceAccountName: ax-operator
      {{- include "ax.pod" (dict "root" . "uid" 1000) | nindent 6 }}
      containers:
        - name: operator
          {{- include "ax.image" .Values.host.image | nindent 10 }}
          {{- include "ax.restricted" . | nindent 10 }}
          command: [ax-operator, run]
          resources: {{ toJson .Values.operator.resources }}
          env:
            - {name: AX_AGENT_IMAGE, value: {{ printf "%s:%v" .Values.agent.image.repository .Values.agent.image.tag | quote }}}
            - {name: AX_AGENT_PULL_POLICY, value: {{ .Values.agent.image.pullPolicy | quote }}}
            - {name: AX_REQUIRE_NETWORK_ISOLATION, value: {{ .Values.sandbox.requireNetworkIsolation | quote }}}
---
{{ include "ax.account" (dict "root" . "name" "ax-operator" "rules" `
- {apiGroups: [ax.dev], resources: [agents], verbs: [list, watch]}
- {apiGroups: [ax.dev], resources: [sessions], verbs: [list, watch, delete]}
- {apiGroups: [ax.dev], resources: [agents/status, sessions/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch, create, patch]}
`) }}
