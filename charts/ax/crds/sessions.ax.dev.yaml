# Generated from crds/src by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sessions.ax.dev
spec:
  group: ax.dev
  names:
    categories:
    - ax
    kind: Session
    plural: sessions
    shortNames:
    - sess
    singular: session
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.agent
      name: Agent
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.pod
      name: Pod
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: 'With a prompt, a turn that runs once, like a Job. Without one, a conversation''s claim on a sandbox: the host makes those, and deleting one ends its pod.'
        properties:
          spec:
            description: A prompt to run once, or a conversation's claim on a sandbox.
            properties:
              agent:
                description: An Agent in the same namespace.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: 'write the name of an object in the same namespace: lower-case letters, digits, dashes and dots'
                  rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
              pod:
                description: 'Set by the host: the pod that the conversation has claimed. Absent while it waits for one.'
                maxLength: 253
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: 'write the name of an object in the same namespace: lower-case letters, digits, dashes and dots'
                  rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
              prompt:
                description: What the agent is asked, once, by its service user.
                nullable: true
                type: string
                x-kubernetes-validations:
                - message: write what the agent is to do
                  rule: self.trim() != ''
              released:
                description: 'Set by the host: the conversation no longer needs its pod.'
                type: boolean
              ttlSecondsAfterFinished:
                description: How long a Session with a prompt is kept once it has finished. One day when absent.
                format: uint32
                maximum: 2000000000.0
                minimum: 0.0
                nullable: true
                type: integer
            required:
            - agent
            type: object
            x-kubernetes-validations:
            - message: agent and prompt can't be changed; delete the Session and apply it again
              rule: self.agent == oldSelf.agent && has(self.prompt) == has(oldSelf.prompt) && (!has(self.prompt) || self.prompt == oldSelf.prompt)
          status:
            default:
              conditions:
              - lastTransitionTime: 1970-01-01T00:00:00Z
                message: ax has not seen this yet; check that it runs, and that the chart's watchNamespaces has this namespace
                reason: NotWatched
                status: Unknown
                type: Ready
            description: How far the Session has come.
            nullable: true
            properties:
              conditions:
                default: []
                description: Ready while it has a pod. A prompt ends with Complete or Failed.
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
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              conversation:
                description: The name of the prompt's conversation, among those of the Agent's service user.
                nullable: true
                type: string
              idleSince:
                description: While Idle, when the last turn ended.
                format: date-time
                nullable: true
                type: string
              message:
                description: Why it waits, or why it failed.
                nullable: true
                type: string
              observedGeneration:
                default: 0
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              phase:
                default: Pending
                description: Pending until it has a pod, Running during a turn, and Idle between turns. A prompt ends as Succeeded or Failed.
                enum:
                - Pending
                - Running
                - Idle
                - Succeeded
                - Failed
                type: string
              pod:
                description: The pod that serves it.
                nullable: true
                type: string
              response:
                description: The agent's answer to the prompt, up to 64 KiB. The conversation has all of it.
                nullable: true
                type: string
              usage:
                description: The tokens that the prompt took.
                nullable: true
                properties:
                  inputTokens:
                    description: Read by the model, cached ones included.
                    format: uint64
                    minimum: 0.0
                    type: integer
                  outputTokens:
                    description: Written by the model.
                    format: uint64
                    minimum: 0.0
                    type: integer
                required:
                - inputTokens
                - outputTokens
                type: object
            type: object
        required:
        - spec
        title: Session
        type: object
    served: true
    storage: true
    subresources:
      status: {}
