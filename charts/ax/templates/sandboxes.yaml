# It has no rights. It exists so that a sandbox can prove its own name to the host.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ax-sandbox
automountServiceAccountToken: false
{{- include "ax.pullSecrets" . }}
---
# Each Agent's own policy opens the way to the host. This one keeps a sandbox closed when that policy is
# gone, as it is while a deleted Agent's pods end.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ax-sandboxes
spec:
  podSelector:
    matchExpressions: [{key: ax.dev/agent, operator: Exists}]
  policyTypes: [Ingress, Egress]
