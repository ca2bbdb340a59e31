{{- /*
Agents and their pods outlive `helm uninstall`, and so does all of this. The pods stay confined, and find the next
installation at the same address, with whatever they have yet to save.
*/}}
apiVersion: v1
kind: Service
metadata:
  name: ax-internal
  annotations: {helm.sh/resource-policy: keep}
  labels:
    {{- include "ax.selector" "sandbox" | nindent 4 }}
spec:
  selector:
    {{- include "ax.selector" "host" | nindent 4 }}
  ports:
    - {name: internal, port: 8081, targetPort: internal}
    - {name: probe, port: 8082, targetPort: probe}
    - {name: web-proxy, port: 3128, targetPort: web-proxy}
{{- range splitList "," (include "ax.namespaces" .) }}
---
# It has no rights. It exists so that a sandbox can prove its own name to the host.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ax-sandbox
  namespace: {{ . | quote }}
  annotations: {helm.sh/resource-policy: keep}
  labels:
    {{- include "ax.selector" "sandbox" | nindent 4 }}
automountServiceAccountToken: false
---
# An Agent's own policy goes before its pods have ended. This one lets them save their files, and do nothing else.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ax-sandboxes
  namespace: {{ . | quote }}
  annotations: {helm.sh/resource-policy: keep}
  labels:
    {{- include "ax.selector" "sandbox" | nindent 4 }}
spec:
  podSelector:
    matchExpressions: [{key: ax.dev/agent, operator: Exists}]
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{protocol: TCP, port: 8081}]
      to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ $.Release.Namespace | quote }}}
          podSelector:
            matchLabels:
              {{- include "ax.selector" "host" | nindent 14 }}
{{- end }}
