apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ax-git
  labels:
    {{- include "ax.labels" (list . "git") | nindent 4 }}
spec:
  serviceName: ax-git
  replicas: 1
  selector:
    matchLabels:
      {{- include "ax.selector" "git" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "ax.selector" "git" | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "ax.pod" (dict "root" . "uid" 1000) | nindent 6 }}
      containers:
        - name: git
          {{- include "ax.image" .Values.host.image | nindent 10 }}
          {{- include "ax.restricted" . | nindent 10 }}
          # tini collects the children of a git command that was cut short.
          command: [tini, --, ax-git-server]
          resources: {{ toJson .Values.git.resources }}
          env:
            - {name: AX_GIT_ROOT, value: /var/lib/ax/git}
            {{- include "ax.fromSecret" (list "AX_GIT_TOKEN" "ax-secrets" "git-token") | nindent 12 }}
          startupProbe:
            httpGet: {path: /healthz, port: 8083}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: 8083}
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /var/lib/ax}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.git.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.git.storage }}}
---
{{ include "ax.backend" (dict "component" "git" "port" 8083) }}
