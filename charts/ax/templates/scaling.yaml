{{- with .Values.host.autoscaling }}
{{- if .enabled }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail "host.autoscaling.minReplicas must not be more than maxReplicas" }}
{{- end }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ax-host
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ax-host}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .targetCPUUtilizationPercentage }}}
{{- end }}
{{- end }}
{{- if .Values.podDisruptionBudgets }}
{{- range list "host" "operator" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ax-{{ . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "ax.selector" . | nindent 6 }}
{{- end }}
{{- end }}
