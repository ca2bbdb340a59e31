# values.schema.json refuses any key that is not here.

host:
  # Also holds the operator and the git server. `make images` builds it.
  image: {repository: ax-host, tag: dev, pullPolicy: IfNotPresent}
  replicas: 1
  # In place of `replicas`. It needs the metrics API.
  autoscaling: {enabled: false, minReplicas: 2, maxReplicas: 5, targetCPUUtilizationPercentage: 300}
  # How long a replica that is told to stop lets its turns run. It stops as soon as they have ended.
  drainSeconds: 3600
  # Variables for the host, such as OPENAI_BASE_URL or AX_LLM_TIMEOUT_MS. Keys belong in providers.existingSecret.
  env: {}
  podAnnotations: {}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}

agent:
  # The image of sandboxes whose Agent names none, and of every git sidecar.
  image: {repository: ax-agent, tag: dev, pullPolicy: IfNotPresent}

operator:
  # One leads, and the others wait to take over.
  replicas: 2
  podAnnotations: {}
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 512Mi}

# Namespaces whose Agents are served too, as NAMESPACE/NAME. Each must exist, and be served by no other release.
# Delete a namespace's Agents before you take it off the list.
watchNamespaces: []

providers:
  # A Secret whose keys become the host's variables: ANTHROPIC_API_KEY, OPENAI_API_KEY and so on.
  # Keys and base URLs are followed as they change.
  existingSecret: ""

sandbox:
  # When false, sandboxes serve even where no NetworkPolicy is enforced, and can then reach whatever a pod can.
  requireNetworkIsolation: true
  priorityClassName: ""
  sidecarResources:
    requests: {cpu: 5m, memory: 16Mi}
    limits: {memory: 1Gi}
  # An Agent's spec.sandbox takes the place of each of the rest.
  runtimeClassName: ""
  nodeSelector: {}
  tolerations: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 1Gi}

ingress:
  enabled: false
  className: ""
  host: ""
  # The Secret has the certificate. Turn TLS off only if it ends before the Ingress.
  tls: {enabled: true, secretName: ax-tls}
  # Added to those with which ingress-nginx and HAProxy pass streams, and in place of any of the same name.
  annotations: {}

git:
  # The volume that holds every workspace and every agent's own files, with their history.
  storage: 20Gi
  storageClassName: ""
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 2Gi}

postgresql:
  # To use your own server, name a Secret whose key `url` is its postgres:// URL. The bundled one is then left out.
  existingSecret: ""
  image: {repository: postgres, tag: "17", pullPolicy: IfNotPresent}
  storage: 10Gi
  storageClassName: ""
  resources:
    requests: {cpu: 100m, memory: 256Mi}

nats:
  # To use your own server, name a Secret whose key `url` is its nats:// URL. The bundled one is then left out.
  existingSecret: ""
  image: {repository: nats, tag: "2", pullPolicy: IfNotPresent}
  resources:
    requests: {cpu: 20m, memory: 32Mi}

crds:
  # Helm installs CRDs but never updates them, so a Job does. When false, apply crds/ yourself before an upgrade.
  upgrade: true

# Has a drain take the host's and the operator's pods one at a time.
podDisruptionBudgets: true

# Names of Secrets with which every pod of the chart, and every sandbox, pulls its image.
imagePullSecrets: []

# For the chart's own pods, but not for sandboxes.
nodeSelector: {}
tolerations: []
priorityClassName: ""

egress:
  # The private ranges that an Agent's egress.allowPrivate may reach, such as 10.20.0.0/16.
  privateCidrs: []
  # Where to connect instead, for some hosts, such as {packages.example.com: "mirror.corp.example:8443"}.
  routes: {}
  # A ConfigMap of certificates in PEM that the host trusts besides the public ones.
  caConfigMap: ""

# Where people reach ax, for links and sign-in. When empty, it is the Ingress's host, or as each request has it.
publicUrl: ""

# Sign-in with an OpenID Connect provider. Register PUBLIC_URL/auth/callback there.
oidc:
  issuer: ""
  clientId: ""
  # A Secret whose key `client-secret` has the client's secret.
  existingSecret: ""
  # When empty: openid, email, profile, and groups if the provider has it.
  scopes: []
  userClaim: email
  groupsClaim: groups
  # With both empty, anyone whom the provider knows can sign in.
  allowedDomains: []
  allowedGroups: []
  # These have the rights of the admin token.
  adminGroups: []
  admins: []
