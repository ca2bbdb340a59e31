# Generated from crds/src by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: skillcredentials.ax.dev
spec:
  group: ax.dev
  names:
    categories:
    - ax
    kind: SkillCredential
    plural: skillcredentials
    shortNames:
    - skc
    singular: skillcredential
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.agent
      name: Agent
      type: string
    - jsonPath: .spec.envName
      name: Variable
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A secret that the host may send on an agent's behalf. It never enters a sandbox.
        properties:
          spec:
            description: A secret that the host may send on an agent's behalf.
            properties:
              agent:
                description: An Agent in the same namespace.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: 'write the name of an object in the same namespace: lower-case letters, digits, dashes and dots'
                  rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
              domains:
                description: The only hosts, or host:port, to which the value is ever sent.
                items:
                  maxLength: 260
                  type: string
                  x-kubernetes-validations:
                  - message: write a host without scheme or path, such as api.example.com, *.example.com or example.com:8443
                    rule: self.matches('^(([*][.])?[A-Za-z0-9_][-.A-Za-z0-9_]*|\\[[0-9A-Fa-f:.]+\\])(:[0-9]{1,5})?$')
                maxItems: 256
                type: array
                x-kubernetes-validations:
                - message: name at least one host
                  rule: size(self) > 0
              envName:
                description: The variable that holds its placeholder in the sandbox.
                maxLength: 128
                type: string
                x-kubernetes-validations:
                - message: write a variable's name, such as TRACKER_TOKEN
                  rule: self.matches('^[A-Za-z_][A-Za-z0-9_]*$')
              secretKeyRef:
                description: Where the value is.
                properties:
                  key:
                    description: A key of that Secret.
                    maxLength: 253
                    minLength: 1
                    type: string
                  name:
                    description: 'A Secret in the same namespace, with the label `ax.dev/credential: "true"`.'
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'write the name of an object in the same namespace: lower-case letters, digits, dashes and dots'
                      rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                required:
                - key
                - name
                type: object
              skill:
                description: The one skill whose MCP servers and APIs may be sent it.
                nullable: true
                type: string
              user:
                description: The one user that it belongs to. When absent, every user of the agent.
                nullable: true
                type: string
            required:
            - agent
            - domains
            - envName
            - secretKeyRef
            type: object
          status:
            default:
              conditions:
              - lastTransitionTime: 1970-01-01T00:00:00Z
                message: ax has not seen this yet; check that it runs, and that the chart's watchNamespaces has this namespace
                reason: NotWatched
                status: Unknown
                type: Ready
            description: Whether the credential has a value.
            nullable: true
            properties:
              conditions:
                default: []
                description: Ready.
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
              observedGeneration:
                default: 0
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              secretVersion:
                description: The resourceVersion of the Secret as it was last read, which shows that a rotation has been seen.
                nullable: true
                type: string
            type: object
        required:
        - spec
        title: SkillCredential
        type: object
    served: true
    storage: true
    subresources:
      status: {}
