host:
  # Also holds the operator and the git server. `make images` builds it.
  image: {repository: ax-host, tag: dev, pullPolicy: IfNotPresent}
  replicas: 1
  # Variables for the host, such as OPENAI_BASE_URL or AX_LLM_TIMEOUT_MS. Keys belong in providers.existingSecret.
  env: {}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 2Gi}

agent:
  # The image of sandboxes whose Agent names none, and of every git sidecar.
  image: {repository: ax-agent, tag: dev, pullPolicy: IfNotPresent}

operator:
  resources:
    requests: {cpu: 20m, memory: 32Mi}
    limits: {memory: 256Mi}

providers:
  # A Secret whose keys become the host's variables: ANTHROPIC_API_KEY, OPENAI_API_KEY and so on.
  existingSecret: ""

sandbox:
  # When false, sandboxes serve even where no NetworkPolicy is enforced, and can then reach whatever a pod can.
  requireNetworkIsolation: true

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

# Names of Secrets with which every pod of the chart, and every sandbox, pulls its image.
imagePullSecrets: []
