# `helm test`: the host serves, the operator answers, and what should be closed to an ordinary pod is.
apiVersion: v1
kind: Pod
metadata:
  name: ax-test
  labels:
    {{- include "ax.selector" "test" | nindent 4 }}
  annotations: {helm.sh/hook: test, helm.sh/hook-delete-policy: before-hook-creation}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "ax.pod" (dict "root" . "uid" 1000) | nindent 2 }}
  containers:
    - name: test
      {{- include "ax.image" .Values.agent.image | nindent 6 }}
      {{- include "ax.restricted" . | nindent 6 }}
      resources: {{ toJson .Values.operator.resources }}
      env:
        {{- with get (.Values.host.env | default dict) "AX_ADMIN_TOKEN" }}
        - {name: AX_TOKEN, value: {{ include "ax.text" . | quote }}}
        {{- else }}
        {{- include "ax.fromSecret" (list "AX_TOKEN" "ax-secrets" "admin-token") | nindent 8 }}
        {{- end }}
      command: [bash, -euo, pipefail, -c]
      args:
        - |
          get() { curl --fail --silent --show-error --max-time 5 --retry 5 --retry-all-errors "$@"; }
          closed() {
            if timeout 2 bash -c ": </dev/tcp/$1/$2" 2>/dev/null; then
              echo "$1:$2 is open to every pod: another NetworkPolicy opens it, or none is enforced" && exit 1
            fi
            echo "$1:$2: closed"
          }
          printf 'host and database: ' && get http://ax-host:8080/readyz
          printf 'operator: ' && get http://ax-operator:9090/readyz
          printf 'agents: ' && get --header "Authorization: Bearer $AX_TOKEN" http://ax-host:8080/v1/models |
            jq --compact-output '[.data[].id | select(endswith(":plain") | not)]'
          {{- if .Values.sandbox.requireNetworkIsolation }}
          closed ax-internal 8081
          closed ax-git 8083
          {{- if not .Values.postgresql.existingSecret }}
          closed ax-postgresql 5432
          {{- end }}
          {{- if not .Values.nats.existingSecret }}
          closed ax-nats 4222
          {{- end }}
          {{- end }}
