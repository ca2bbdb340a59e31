# Generated from crds/src by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: agents.ax.dev
spec:
  group: ax.dev
  names:
    categories:
    - ax
    kind: Agent
    plural: agents
    singular: agent
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.warm
      name: Warm
      type: integer
    - jsonPath: .status.sessions
      name: Sessions
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An AI assistant with a shell and files, which gives each conversation a sandbox of its own.
        properties:
          spec:
            description: An AI assistant with a shell and files, which gives each conversation a sandbox of its own.
            properties:
              access:
                default:
                  admins: []
                  users: []
                  groups: []
                description: Who may use the agent. With no users and no groups, anyone signed in.
                properties:
                  admins:
                    default: []
                    description: Users who administer this agent. They may always use it.
                    items:
                      type: string
                    type: array
                  groups:
                    default: []
                    description: Groups whose members may use this agent.
                    items:
                      type: string
                    type: array
                  users:
                    default: []
                    description: Users who may use this agent. Letter case does not matter.
                    items:
                      type: string
                    type: array
                type: object
              budget:
                description: Token limits. Unlimited when absent.
                nullable: true
                properties:
                  tokensPerDay:
                    description: For all users together.
                    format: uint64
                    minimum: 0.0
                    nullable: true
                    type: integer
                  tokensPerUserPerDay:
                    description: For each user.
                    format: uint64
                    minimum: 0.0
                    nullable: true
                    type: integer
                type: object
              description:
                description: What the agent is for, shown in the list of models.
                nullable: true
                type: string
              egress:
                default:
                  read: []
                  allow: []
                  allowPrivate: []
                description: The hosts that the agent may reach.
                properties:
                  allow:
                    default: []
                    description: Hosts open to any method.
                    items:
                      type: string
                    type: array
                  allowPrivate:
                    default: []
                    description: As `allow`, and may be a private address or plain HTTP.
                    items:
                      type: string
                    type: array
                  read:
                    default: []
                    description: Hosts open to GET and HEAD.
                    items:
                      type: string
                    type: array
                type: object
              execution:
                default: Sandbox
                description: Where the loop runs.
                enum:
                - Sandbox
                - FastPath
                type: string
              instructions:
                description: Goes at the start of the system prompt.
                nullable: true
                type: string
              mcpServers:
                description: MCP servers whose tools the agent may call.
                items:
                  properties:
                    credential:
                      description: The `envName` of the credential that is sent to it.
                      nullable: true
                      type: string
                    name:
                      description: Prefixes the names of its tools.
                      type: string
                    url:
                      description: The server's endpoint.
                      type: string
                  required:
                  - name
                  - url
                  type: object
                type: array
              models:
                description: The models for each kind of task.
                properties:
                  coding:
                    description: For writing code.
                    items:
                      maxLength: 200
                      type: string
                      x-kubernetes-validations:
                      - message: write a model as provider/model, such as anthropic/claude-sonnet-5-6
                        rule: self.matches('^[A-Za-z][A-Za-z0-9_-]*/[!-~]+$')
                    maxItems: 16
                    type: array
                  contextWindows:
                    additionalProperties:
                      format: uint32
                      minimum: 2048.0
                      type: integer
                    description: The tokens that each model can take, by provider/model, where ax's assumption is wrong.
                    type: object
                  default:
                    description: For ordinary turns.
                    items:
                      maxLength: 200
                      type: string
                      x-kubernetes-validations:
                      - message: write a model as provider/model, such as anthropic/claude-sonnet-5-6
                        rule: self.matches('^[A-Za-z][A-Za-z0-9_-]*/[!-~]+$')
                    maxItems: 16
                    type: array
                    x-kubernetes-validations:
                    - message: name at least one model
                      rule: size(self) > 0
                  embedding:
                    description: For recalling memories.
                    items:
                      maxLength: 200
                      type: string
                      x-kubernetes-validations:
                      - message: write a model as provider/model, such as anthropic/claude-sonnet-5-6
                        rule: self.matches('^[A-Za-z][A-Za-z0-9_-]*/[!-~]+$')
                    maxItems: 16
                    type: array
                  fast:
                    description: 'For small jobs: summaries, titles, and requests to `AGENT:plain`.'
                    items:
                      maxLength: 200
                      type: string
                      x-kubernetes-validations:
                      - message: write a model as provider/model, such as anthropic/claude-sonnet-5-6
                        rule: self.matches('^[A-Za-z][A-Za-z0-9_-]*/[!-~]+$')
                    maxItems: 16
                    type: array
                  image:
                    description: For making pictures.
                    items:
                      maxLength: 200
                      type: string
                      x-kubernetes-validations:
                      - message: write a model as provider/model, such as anthropic/claude-sonnet-5-6
                        rule: self.matches('^[A-Za-z][A-Za-z0-9_-]*/[!-~]+$')
                    maxItems: 16
                    type: array
                  thinking:
                    description: For requests that set `reasoning_effort`.
                    items:
                      maxLength: 200
                      type: string
                      x-kubernetes-validations:
                      - message: write a model as provider/model, such as anthropic/claude-sonnet-5-6
                        rule: self.matches('^[A-Za-z][A-Za-z0-9_-]*/[!-~]+$')
                    maxItems: 16
                    type: array
                required:
                - default
                type: object
              profile:
                default: Balanced
                description: How careful the agent is. Under Paranoid, even an admin's change to its own files waits for a review.
                enum:
                - Paranoid
                - Balanced
                - Yolo
                type: string
              runner:
                default: Native
                description: The program that runs the loop.
                enum:
                - Native
                - ClaudeCode
                type: string
              sandbox:
                default:
                  warm: 2
                  maxSessions: 50
                  idleTimeout: 10m
                description: The pool of sandboxes.
                properties:
                  idleTimeout:
                    default: 10m
                    description: How long a local sandbox outlives its last turn, such as 90s, 10m or 1h30m.
                    maxLength: 18
                    type: string
                    x-kubernetes-validations:
                    - message: write a duration such as 90s, 10m or 1h30m
                      rule: self != '' && self.matches('^([0-9]{1,5}h)?([0-9]{1,5}m)?([0-9]{1,5}s)?$')
                  image:
                    description: An image built on ax-agent, in place of the chart's.
                    nullable: true
                    type: string
                  imagePullSecrets:
                    description: As in a pod.
                    items:
                      description: LocalObjectReference contains enough information to let you locate the referenced object inside the same namespace.
                      properties:
                        name:
                          description: 'Name of the referent. This field is effectively required, but due to backwards compatibility is allowed to be empty. Instances of this type with an empty value here are almost certainly wrong. More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names'
                          type: string
                      required:
                      - name
                      type: object
                    nullable: true
                    type: array
                  maxSessions:
                    default: 50
                    description: The most sandboxes at once. At this number, the one that has been idle longest makes room.
                    format: uint32
                    maximum: 100000.0
                    minimum: 1.0
                    type: integer
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: As in a pod.
                    nullable: true
                    type: object
                  resources:
                    description: The agent container's requests and limits, in place of the defaults.
                    nullable: true
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims, that are used by this container.

                          This field depends on the DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: Name must match the name of one entry in pod.spec.resourceClaims of the Pod where this field is used. It makes that resource available inside a container.
                              type: string
                            request:
                              description: Request is the name chosen for a request in the referenced claim. If empty, everything from the claim is made available, otherwise only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          description: "Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.\n\nThe serialization format is:\n\n``` <quantity>        ::= <signedNumber><suffix>\n\n\t(Note that <suffix> may be empty, from the \"\" case in <decimalSI>.)\n\n<digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= \"+\" | \"-\" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei\n\n\t(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)\n\n<decimalSI>       ::= m | \"\" | k | M | G | T | P | E\n\n\t(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)\n\n<decimalExponent> ::= \"e\" <signedNumber> | \"E\" <signedNumber> ```\n\nNo matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.\n\nWhen a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.\n\nBefore serializing, Quantity will be put in \"canonical form\". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:\n\n- No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.\n\nThe sign will be omitted unless the number is negative.\n\nExamples:\n\n- 1.5 will be serialized as \"1500m\" - 1.5Gi will be serialized as \"1536Mi\"\n\nNote that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.\n\nNon-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)\n\nThis format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation."
                          x-kubernetes-int-or-string: true
                        description: 'Limits describes the maximum amount of compute resources allowed. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/'
                        type: object
                      requests:
                        additionalProperties:
                          description: "Quantity is a fixed-point representation of a number. It provides convenient marshaling/unmarshaling in JSON and YAML, in addition to String() and AsInt64() accessors.\n\nThe serialization format is:\n\n``` <quantity>        ::= <signedNumber><suffix>\n\n\t(Note that <suffix> may be empty, from the \"\" case in <decimalSI>.)\n\n<digit>           ::= 0 | 1 | ... | 9 <digits>          ::= <digit> | <digit><digits> <number>          ::= <digits> | <digits>.<digits> | <digits>. | .<digits> <sign>            ::= \"+\" | \"-\" <signedNumber>    ::= <number> | <sign><number> <suffix>          ::= <binarySI> | <decimalExponent> | <decimalSI> <binarySI>        ::= Ki | Mi | Gi | Ti | Pi | Ei\n\n\t(International System of units; See: http://physics.nist.gov/cuu/Units/binary.html)\n\n<decimalSI>       ::= m | \"\" | k | M | G | T | P | E\n\n\t(Note that 1024 = 1Ki but 1000 = 1k; I didn't choose the capitalization.)\n\n<decimalExponent> ::= \"e\" <signedNumber> | \"E\" <signedNumber> ```\n\nNo matter which of the three exponent forms is used, no quantity may represent a number greater than 2^63-1 in magnitude, nor may it have more than 3 decimal places. Numbers larger or more precise will be capped or rounded up. (E.g.: 0.1m will rounded up to 1m.) This may be extended in the future if we require larger or smaller quantities.\n\nWhen a Quantity is parsed from a string, it will remember the type of suffix it had, and will use the same type again when it is serialized.\n\nBefore serializing, Quantity will be put in \"canonical form\". This means that Exponent/suffix will be adjusted up or down (with a corresponding increase or decrease in Mantissa) such that:\n\n- No precision is lost - No fractional digits will be emitted - The exponent (or suffix) is as large as possible.\n\nThe sign will be omitted unless the number is negative.\n\nExamples:\n\n- 1.5 will be serialized as \"1500m\" - 1.5Gi will be serialized as \"1536Mi\"\n\nNote that the quantity will NEVER be internally represented by a floating point number. That is the whole point of this exercise.\n\nNon-canonical values will still parse as long as they are well formed, but will be re-emitted in their canonical form. (So always use canonical form, or don't diff.)\n\nThis format is intended to make it difficult to use these numbers without writing some sort of special handling code in the hopes that that will cause implementors to also use a fixed point implementation."
                          x-kubernetes-int-or-string: true
                        description: 'Requests describes the minimum amount of compute resources required. If Requests is omitted for a container, it defaults to Limits if that is explicitly specified, otherwise to an implementation-defined value. Requests cannot exceed Limits. More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/'
                        type: object
                    type: object
                  runtimeClassName:
                    description: A RuntimeClass for the pods, such as gVisor's.
                    nullable: true
                    type: string
                  tolerations:
                    description: As in a pod.
                    items:
                      description: The pod this Toleration is attached to tolerates any taint that matches the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: Effect indicates the taint effect to match. Empty means match all taint effects. When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: Key is the taint key that the toleration applies to. Empty means match all taint keys. If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: Operator represents a key's relationship to the value. Valid operators are Exists and Equal. Defaults to Equal. Exists is equivalent to wildcard for value, so that a pod can tolerate all taints of a particular category.
                          type: string
                        tolerationSeconds:
                          description: TolerationSeconds represents the period of time the toleration (which must be of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default, it is not set, which means tolerate the taint forever (do not evict). Zero and negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: Value is the taint value the toleration matches to. If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    nullable: true
                    type: array
                  warm:
                    default: 2
                    description: Sandboxes kept ready for new conversations.
                    format: uint32
                    maximum: 10000.0
                    minimum: 0.0
                    type: integer
                type: object
              schedules:
                description: Prompts that run on a timetable.
                items:
                  properties:
                    cron:
                      description: Five-field cron.
                      type: string
                    name:
                      description: Unique among the agent's schedules.
                      type: string
                    prompt:
                      description: What the agent is asked.
                      type: string
                    timeZone:
                      description: An IANA name, such as Europe/Paris.
                      nullable: true
                      type: string
                  required:
                  - cron
                  - name
                  - prompt
                  type: object
                type: array
              skills:
                description: Where skills come from.
                items:
                  properties:
                    configMap:
                      description: A ConfigMap in the Agent's namespace.
                      nullable: true
                      type: string
                    dir:
                      description: A folder, in local mode.
                      nullable: true
                      type: string
                    git:
                      description: The URL of a git repository.
                      nullable: true
                      type: string
                    path:
                      description: The folder of skills within it.
                      nullable: true
                      type: string
                    ref:
                      description: A branch, tag or commit of that repository.
                      nullable: true
                      type: string
                  type: object
                type: array
              workspace:
                default:
                  scope: User
                description: Who shares files.
                properties:
                  scope:
                    default: User
                    description: One workspace for each user, or one for all users of the agent.
                    enum:
                    - User
                    - Agent
                    type: string
                type: object
            required:
            - models
            type: object
          status:
            nullable: true
            properties:
              conditions:
                default: []
                description: '`Ready` and `NetworkIsolated`.'
                items:
                  description: Condition contains details for one aspect of the current state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition transitioned from one status to another. This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation that the condition was set based upon. For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating the reason for the condition's last transition. Producers of specific condition types may define expected values and meanings for this field, and whether the values are considered a guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                default: 0
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              sessions:
                default: 0
                description: Sandboxes that belong to a conversation.
                format: uint32
                minimum: 0.0
                type: integer
              templateHash:
                default: ''
                description: Names the current pod template. Only pods made from it are given new conversations.
                type: string
              warm:
                default: 0
                description: Sandboxes that are ready for a new conversation.
                format: uint32
                minimum: 0.0
                type: integer
            type: object
        required:
        - spec
        title: Agent
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be 1 to 63 lower-case letters, digits and inner dashes
          rule: self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
